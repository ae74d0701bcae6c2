import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";

export interface Outgoing {
  method: string;
  path: string;
  headers: OutgoingHttpHeaders;
  body?: string;
}

export interface Listener {
  /** `body` ends only if all of it arrived. Otherwise it closes, or `failed` is called. */
  answered(status: number, headers: IncomingHttpHeaders, body: Readable): void;
  failed(error: Error): void;
}

/** A way to send requests: one HTTP/2 connection, or a pool of HTTP/1.1 ones. While idle, it lets the process exit. */
export interface Wire {
  /** Returns a function that cancels the request. */
  send(request: Outgoing, listener: Listener): () => void;
  /** How many requests it can carry at once: none when it is closing. */
  capacity(): number;
  /** Takes no more requests, and closes when those under way have ended. */
  retire(): void;
}

export function connectionLost(): Error {
  return Object.assign(new Error("The connection was lost"), { code: "ECONNRESET" });
}
