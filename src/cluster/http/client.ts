import { setMaxListeners } from "node:events";
import { LeadlineError } from "../../object/problem.ts";
import { credentialSource } from "../auth/credentials.ts";
import type { ConnectOptions } from "../cluster.ts";
import type { Target } from "../kubeconfig/target.ts";
import type { Reply } from "./exchange.ts";
import { type Call, type Link, persist } from "./persist.ts";
import { createSlots } from "./slots.ts";
import { createTransport } from "./transport.ts";

export interface Client {
  readonly server: string;
  readonly timeoutMilliseconds: number;
  /** Aborts when the client is closed. */
  readonly signal: AbortSignal;
  /** Waits its turn, and retries what may pass. A reply of any status but 401 is returned. */
  send(call: Call): Promise<Reply>;
  close(): void;
}

export function createClient(target: Target, options: ConnectOptions): Client {
  const timeout = timeoutOf(options);
  const life = new AbortController();
  const { signal } = life;
  setMaxListeners(0, signal);
  const link: Link = {
    target,
    signal,
    timeout,
    transport: createTransport(target, { signal, timeout, onRequest: options.onRequest }),
    credentials: credentialSource(target, signal),
    slots: createSlots(),
    state: "untried",
    servedAt: 0,
  };
  const abort = () => life.abort(options.signal?.reason);
  if (options.signal?.aborted) abort();
  options.signal?.addEventListener("abort", abort);

  return {
    server: target.endpoint.server,
    timeoutMilliseconds: timeout,
    signal,
    send: (call) => link.slots.run(call.urgent, () => persist(link, call)),
    close() {
      options.signal?.removeEventListener("abort", abort);
      life.abort(new LeadlineError({ code: "closed", message: "The connection to the cluster is closed." }));
    },
  };
}

/** Just over the 34 s after which the server gives up on a write, so that its own explanation comes first. */
const DEFAULT_TIMEOUT_SECONDS = 35;

function timeoutOf({ requestTimeoutSeconds }: ConnectOptions): number {
  const seconds = requestTimeoutSeconds ?? Number(process.env.LEADLINE_REQUEST_TIMEOUT || DEFAULT_TIMEOUT_SECONDS);
  if (seconds > 0) return Math.min(seconds, 86_400) * 1000;
  const message = "$LEADLINE_REQUEST_TIMEOUT must be a number of seconds above zero, such as 60.";
  throw new LeadlineError({ code: "bad-environment", message });
}
