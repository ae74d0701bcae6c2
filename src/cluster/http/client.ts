import { setMaxListeners } from "node:events";
import { LeadlineError } from "../../object/problem.ts";
import { credentialSource } from "../auth/credentials.ts";
import type { ConnectOptions } from "../cluster.ts";
import type { ResolvedContext } from "../kubeconfig/context.ts";
import type { Reply } from "./exchange.ts";
import { trackHealth } from "./health.ts";
import { createLimiter } from "./limiter.ts";
import { millisecondsIn } from "./policy.ts";
import { type Call, type ClientState, sendWithRetries } from "./send.ts";
import { createTransport } from "./transport.ts";

export interface Client {
  readonly server: string;
  readonly timeoutMilliseconds: number;
  /** Aborts when the client is closed. */
  readonly signal: AbortSignal;
  /** Waits its turn, and retries what may pass. A reply of any status but 401 is returned. */
  send(call: Call): Promise<Reply>;
  /** A client on the same connections and within the same limit, whose requests have a policy and an end of their own. */
  branch(options: Pick<ConnectOptions, "signal" | "policy">): Client;
  close(): void;
}

export function createClient(context: ResolvedContext, options: ConnectOptions): Client {
  const timeout = timeoutOf(options);
  const life = lifeWithin([options.signal]);
  const { signal } = life;
  const { policy = {} } = options;
  const state: ClientState = {
    context,
    signal,
    timeout,
    transport: createTransport(context, { signal, timeout, onRequest: options.onRequest }),
    credentials: credentialSource(context, signal),
    limiter: createLimiter(),
    health: trackHealth(context.endpoint.server, policy),
    policy,
  };
  return clientOf(state, life.close);
}

function clientOf(state: ClientState, close: () => void): Client {
  return {
    server: state.context.endpoint.server,
    timeoutMilliseconds: state.timeout,
    signal: state.signal,
    send: (call) => state.limiter.run(call.urgent, () => sendWithRetries(state, call)),
    branch({ signal, policy = {} }) {
      const life = lifeWithin([state.signal, signal]);
      return clientOf({ ...state, signal: life.signal, policy }, life.close);
    },
    close,
  };
}

/** A signal that aborts with any of these, or when it is closed. */
function lifeWithin(outer: (AbortSignal | undefined)[]): { signal: AbortSignal; close: () => void } {
  const life = new AbortController();
  setMaxListeners(0, life.signal);
  const abort = () => life.abort(outer.find((signal) => signal?.aborted)?.reason);
  if (outer.some((signal) => signal?.aborted)) abort();
  for (const signal of outer) signal?.addEventListener("abort", abort);
  return {
    signal: life.signal,
    close() {
      for (const signal of outer) signal?.removeEventListener("abort", abort);
      life.abort(new LeadlineError({ code: "closed", message: "The connection to the cluster is closed." }));
    },
  };
}

/** Just over the 34 s after which the server gives up on a write, so that its own explanation comes first. */
const DEFAULT_TIMEOUT_SECONDS = 35;

function timeoutOf({ requestTimeoutSeconds: seconds }: ConnectOptions): number {
  return seconds ? seconds * 1000 : millisecondsIn("LEADLINE_REQUEST_TIMEOUT", DEFAULT_TIMEOUT_SECONDS);
}
