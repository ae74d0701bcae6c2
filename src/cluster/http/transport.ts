import type { OutgoingHttpHeaders } from "node:http";
import type { ConnectOptions } from "../cluster.ts";
import type { Credentials, Target } from "../kubeconfig/target.ts";
import { isLoopback } from "./address.ts";
import { type Exchanging, exchange, type Reply, type Streaming } from "./exchange.ts";
import { createPool } from "./pool.ts";

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  headers?: OutgoingHttpHeaders;
  body?: string;
  stream?: Streaming;
  /** Keeps the request from being sent. It also stops a read that is under way, but never a write. */
  unless?: AbortSignal;
}

/** Sends a request once. With the reply comes the number of requests that its connection can carry. */
export type Transport = (
  request: Request,
  credentials: Credentials,
  silenceMilliseconds: number,
) => Promise<Reply & { capacity: number }>;

const CONNECT_MILLISECONDS = 10_000;

/** Once `signal` aborts, every request is stopped and every connection closed. */
export function createTransport(
  { endpoint, impersonation }: Target,
  { signal, timeout, onRequest }: { signal: AbortSignal; timeout: number } & Pick<ConnectOptions, "onRequest">,
): Transport {
  const server = new URL(endpoint.server);
  const prefix = server.pathname.replace(/\/$/, "");
  // On loopback, compressing costs more than it saves.
  const compress = !endpoint.disableCompression && (endpoint.proxy !== undefined || !isLoopback(server));
  const pool = createPool({ endpoint, signal, milliseconds: Math.min(timeout, CONNECT_MILLISECONDS) });
  const stoppers: Exchanging["stoppers"] = new Set();
  signal.addEventListener("abort", () => {
    for (const stop of stoppers) stop(signal.reason);
    pool.close();
  });

  return async (request, { authorization, certificate }, silenceMilliseconds) => {
    const { method, body, stream, unless } = request;
    const path = request.path + queryText(request.query);
    const headers: OutgoingHttpHeaders = {
      accept: "application/json",
      "user-agent": "leadline",
      ...impersonation,
      ...request.headers,
    };
    if (authorization) headers.authorization = authorization;
    if (compress && !stream) headers["accept-encoding"] = "gzip";
    if (body !== undefined) headers["content-length"] = Buffer.byteLength(body);
    const started = performance.now();
    let status: number | undefined;
    try {
      return await pool.borrow({ certificate, watch: stream !== undefined }, async (wire) => {
        signal.throwIfAborted();
        unless?.throwIfAborted();
        // A signal of its own, since Node warns of many listeners on one that is shared.
        const own = unless && method === "GET" ? AbortSignal.any([unless]) : undefined;
        const options = { silenceMilliseconds, stoppers, signal: own, stream };
        const reply = await exchange(wire, { method, path: prefix + path, headers, body }, options);
        status = reply.status;
        return { ...reply, capacity: wire.capacity() };
      });
    } finally {
      onRequest?.({ method, path, status, milliseconds: performance.now() - started });
    }
  };
}

function queryText(query: Request["query"] = {}): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    value ? [`${encodeURIComponent(key)}=${encodeURIComponent(value)}`] : [],
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}
