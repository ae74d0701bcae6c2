import { connect, constants } from "node:http2";
import type { Socket } from "node:net";
import { connectionLost, type Wire } from "./wire.ts";

/** What may be assumed until the server states its own limit. */
export const USUAL_STREAM_LIMIT = 100;

/** With the protocol's 64 kB, a long list would cost a round trip for every 64 kB of it. */
const WINDOW_BYTES = 32 * 1024 * 1024;

export function http2Wire(origin: string, socket: Socket): Wire {
  const session = connect(origin, {
    createConnection: () => socket,
    settings: { enablePush: false, initialWindowSize: WINDOW_BYTES },
    // In megabytes. Past the default of 10, Node resets streams: a few large objects at once are enough.
    maxSessionMemory: 1024,
    // Each warning is a header.
    maxHeaderListPairs: 4096,
  });
  let limit = USUAL_STREAM_LIMIT;
  let open = 0;
  let retired = false;
  let fault: Error | undefined;
  session.on("connect", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
  session.on("remoteSettings", ({ maxConcurrentStreams }) => (limit = maxConcurrentStreams || limit));
  session.on("error", (error: Error) => (fault = error));
  session.unref();

  function rest(): void {
    if (open > 0) return;
    if (!retired) return session.unref();
    session.destroy();
    socket.destroy();
  }
  const capacity = () => (retired || session.closed || session.destroyed ? 0 : limit);

  return {
    capacity,
    retire() {
      retired = true;
      rest();
    },
    send({ method, path, headers, body }, listener) {
      if (capacity() === 0) throw fault ?? connectionLost();
      const stream = session.request(
        { ...headers, ":method": method, ":path": path },
        { endStream: body === undefined },
      );
      if (open++ === 0) session.ref();
      let answered = false;
      stream.on("response", (head) => {
        answered = true;
        // Node ends a stream that was cut short as if it were whole, and only its code tells.
        stream.on("end", () => stream.rstCode && listener.failed(connectionLost()));
        listener.answered(head[":status"] ?? 0, head, stream);
      });
      stream.on("error", (error: Error) => listener.failed(fault ?? error));
      stream.on("close", () => {
        open--;
        rest();
        if (!answered) listener.failed(fault ?? connectionLost());
      });
      if (body !== undefined) stream.end(body);
      return () => {
        stream.close(constants.NGHTTP2_CANCEL);
        stream.destroy();
      };
    },
  };
}
