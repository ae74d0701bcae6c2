import { Agent, request } from "node:http";
import type { Socket } from "node:net";
import type { Wire } from "./wire.ts";

/** Each warning is a header, and there may be many. */
const MOST_HEADER_BYTES = 256 * 1024;

/** For a server or gateway that has no HTTP/2. `first` is the connection that showed as much. */
export function http1Wire(host: string, first: Socket, dialAnother: () => Promise<Socket>): Wire {
  let spare: Socket | undefined = first.unref();
  let open = 0;
  let retired = false;
  const agent = Object.assign(new Agent({ keepAlive: true }), {
    createConnection(_: unknown, done: (error: unknown, socket?: Socket) => void) {
      const socket = spare?.destroyed === false ? spare.ref() : undefined;
      spare = undefined;
      if (!socket) dialAnother().then((dialed) => done(null, dialed), done);
      return socket;
    },
  });
  function rest(): void {
    if (!retired || open > 0) return;
    agent.destroy();
    spare?.destroy();
  }

  return {
    capacity: () => (retired ? 0 : Infinity),
    retire() {
      retired = true;
      rest();
    },
    send({ method, path, headers, body }, listener) {
      const outgoing = request({
        agent,
        method,
        path,
        headers: { ...headers, host },
        maxHeaderSize: MOST_HEADER_BYTES,
      });
      open++;
      outgoing.on("response", (reply) => {
        reply.on("error", (error) => listener.failed(error));
        listener.answered(reply.statusCode ?? 0, reply.headers, reply);
      });
      outgoing.on("error", (error) => listener.failed(error));
      outgoing.on("close", () => {
        open--;
        rest();
      });
      // As a Buffer: along with a string, Node would write the headers in that string's encoding.
      outgoing.end(body === undefined ? undefined : Buffer.from(body));
      return () => outgoing.destroy();
    },
  };
}
