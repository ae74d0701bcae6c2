import { setMaxListeners } from "node:events";
import { connect, constants } from "node:http2";
import type { Socket } from "node:net";
import { type Connection, connectionLost, connectTimeout } from "./connection.ts";
import { resetSocket } from "./dial.ts";

/** What may be assumed until the server states its own limit. */
export const USUAL_STREAM_LIMIT = 100;

/** With the protocol's 64 kB, a long list would cost a round trip for every 64 kB of it. */
const WINDOW_BYTES = 32 * 1024 * 1024;

/** While requests are under way, a connection that receives nothing is pinged, and in the end is taken for dead. */
const PING_AFTER_SECONDS = 3;
const DEAD_AFTER_SECONDS = 10;

export function http2Connection({ origin, host }: URL, socket: Socket): Connection {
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
  const retired = new AbortController();
  setMaxListeners(0, retired.signal);
  let failure: Error | undefined;
  session.on("connect", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
  session.on("remoteSettings", ({ maxConcurrentStreams }) => (limit = maxConcurrentStreams || limit));
  session.on("error", (error: Error) => (failure = error));
  session.unref();

  // It counts ticks and not time, so that a process that was busy or suspended does not blame the connection.
  let [received, quietSeconds] = [0, 0];
  const healthCheck = setInterval(() => {
    quietSeconds = open > 0 && socket.bytesRead === received ? quietSeconds + 1 : 0;
    received = socket.bytesRead;
    if (quietSeconds === PING_AFTER_SECONDS && !session.destroyed) session.ping(() => {});
    if (quietSeconds === DEAD_AFTER_SECONDS) reset(connectTimeout());
  }, 1000).unref();
  session.on("close", () => clearInterval(healthCheck));

  function reset(cause: Error): void {
    failure ??= cause;
    resetSocket(socket);
    session.destroy(cause);
  }
  function closeIfIdle(): void {
    if (open > 0) return;
    if (!retired.signal.aborted) return session.unref();
    session.destroy();
    socket.destroy();
  }
  const capacity = () => (retired.signal.aborted || session.closed || session.destroyed ? 0 : limit);

  return {
    capacity,
    retire() {
      retired.abort();
      closeIfIdle();
    },
    retired: retired.signal,
    reset: () => reset(connectionLost()),
    send({ method, path, headers, body }, listener) {
      if (capacity() === 0) throw failure ?? connectionLost();
      const stream = session.request(
        // Node's own authority has the port even where it is 443, which gateways such as Envoy do not match.
        { ":authority": host, ":method": method, ":path": path, ...headers },
        // Node ends a GET and a DELETE at once, unless told not to. Any options cost it a kilobyte that is slow to be freed.
        method === "DELETE" ? { endStream: false } : undefined,
      );
      if (open++ === 0) session.ref();
      let answered = false;
      stream.on("response", (head) => {
        answered = true;
        // Node ends a stream that was cut short as if it were whole, and only its code tells.
        stream.on("end", () => stream.rstCode && listener.failed(connectionLost()));
        listener.answered(head[":status"] ?? 0, head, stream);
      });
      stream.on("error", (error: Error) => listener.failed(failure ?? error));
      stream.on("close", () => {
        open--;
        closeIfIdle();
        if (!answered) listener.failed(failure ?? connectionLost());
        // Only a full collection frees a stream, and until then its listeners would hold the request and the reply.
        stream.removeAllListeners().on("error", ignore);
      });
      if (method !== "GET") stream.end(body);
      return () => {
        stream.close(constants.NGHTTP2_CANCEL);
        stream.destroy();
      };
    },
  };
}

function ignore(): void {}
