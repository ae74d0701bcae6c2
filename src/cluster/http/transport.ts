import type { OutgoingHttpHeaders } from "node:http";
import type { ConnectOptions } from "../cluster.ts";
import type { Credentials, ResolvedContext } from "../kubeconfig/context.ts";
import { isLoopback } from "./address.ts";
import { type ExchangeOptions, exchange, type Reply, type StreamOptions } from "./exchange.ts";
import { createPool, type Pool } from "./pool.ts";
import { redirectOf } from "./redirect.ts";
import { following } from "./signals.ts";

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  headers?: OutgoingHttpHeaders;
  body?: string;
  stream?: StreamOptions;
  /** Keeps the request from being sent. It also stops a read that is under way, but never a write. */
  unless?: AbortSignal;
}

export interface TryOptions extends Pick<ExchangeOptions, "silenceMilliseconds" | "suspectMilliseconds" | "permit"> {
  credentials: Credentials;
}

/** Sends a request once, following redirects. With the reply comes the number of requests that its connection can carry. */
export type Transport = (request: Request, options: TryOptions) => Promise<Reply & { capacity: number }>;

const CONNECT_MILLISECONDS = 10_000;

/** Once `signal` aborts, every request is stopped and every connection closed. */
export function createTransport(
  context: ResolvedContext,
  { signal, timeout, onRequest }: { signal: AbortSignal; timeout: number } & Pick<ConnectOptions, "onRequest">,
): Transport {
  const { endpoint, impersonation } = context;
  const server = new URL(endpoint.server);
  const prefix = server.pathname.replace(/\/$/, "");
  // On loopback, compressing costs more than it saves.
  const compress = !endpoint.disableCompression && (endpoint.proxy !== undefined || !isLoopback(server));
  const pools = new Map<string, Pool>();
  const stoppers: ExchangeOptions["stoppers"] = [];
  signal.addEventListener("abort", () => {
    for (const stop of stoppers.slice()) stop(signal.reason);
    for (const pool of pools.values()) pool.close();
  });

  function poolFor(origin: string): Pool {
    const milliseconds = Math.min(timeout, CONNECT_MILLISECONDS);
    const pool = pools.get(origin) ?? createPool({ endpoint: { ...endpoint, server: origin }, signal, milliseconds });
    pools.set(origin, pool);
    return pool;
  }

  function headersOf({ headers: given, body, stream }: Request, { authorization }: Credentials): OutgoingHttpHeaders {
    const headers: OutgoingHttpHeaders = {
      accept: "application/json",
      "user-agent": "leadline",
      ...impersonation,
      ...given,
    };
    if (authorization) headers.authorization = authorization;
    if (compress && !stream) headers["accept-encoding"] = "gzip";
    if (body !== undefined) headers["content-length"] = Buffer.byteLength(body);
    return headers;
  }

  return async (request, { credentials, ...limits }) => {
    const { method, body, stream } = request;
    const path = request.path + queryText(request.query);
    const headers = headersOf(request, credentials);
    const unless = request.unless && following(request.unless);
    const options = { stoppers, signal: method === "GET" ? unless : undefined, stream, ...limits };
    const wanted = {
      certificate: credentials.certificate,
      watch: stream !== undefined,
      milliseconds: limits.silenceMilliseconds,
      signal: unless,
    };
    const started = performance.now();
    let status: number | undefined;
    try {
      for (let to = { origin: server.origin, path: prefix + path }, hops = 0; ; hops++) {
        const reply = await poolFor(to.origin).borrow(wanted, async (connection) => {
          signal.throwIfAborted();
          unless?.throwIfAborted();
          const reply = await exchange(connection, { method, path: to.path, headers, body }, options);
          return { capacity: connection.capacity(), ...reply };
        });
        status = reply.status;
        const next = redirectOf(context, { method, url: to.origin + to.path, hops }, reply);
        if (!next) return reply;
        to = { origin: next.origin, path: next.pathname + next.search };
      }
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
