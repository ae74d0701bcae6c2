import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LeadlineError } from "../../object/problem.ts";
import { credentialSource } from "../auth/credentials.ts";
import type { ConnectOptions, Sending } from "../cluster.ts";
import { codeOf } from "../kubeconfig/files.ts";
import type { Target } from "../kubeconfig/target.ts";
import type { Reply } from "./exchange.ts";
import { isAbsence, tlsFault, unauthorized, unreachable } from "./faults.ts";
import { pauseBefore, RETRIES, retriesFor } from "./retry.ts";
import { createSlots } from "./slots.ts";
import { createTransport, type Request } from "./transport.ts";

export interface Call extends Request, Sending {
  /** The most retries after a 5xx, where the caller can do without the answer. */
  retries?: number;
}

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
  const transport = createTransport(target, { signal, timeout, onRequest: options.onRequest });
  const source = credentialSource(target, signal);
  const slots = createSlots();
  signal.addEventListener("abort", () => slots.failWaiting(signal.reason));
  const abort = () => life.abort(options.signal?.reason);
  if (options.signal?.aborted) abort();
  options.signal?.addEventListener("abort", abort, { signal });

  /** When the server last answered. It is unset at first and after an outage, when failing fast matters most. */
  let heardAt: number | undefined;

  async function persist(call: Call): Promise<Reply> {
    const stop = call.stream?.signal ?? call.unless;
    const began = performance.now();
    let [retry, silences, renewed] = [0, 0, false];
    for (;;) {
      for (const reason of [signal, stop]) reason?.throwIfAborted();
      const credentials = await source.current();
      const sentAt = performance.now();
      let retryAfter: string | undefined;
      try {
        const reply = await transport(call, credentials);
        heardAt = performance.now();
        slots.cap(reply.capacity);
        if (reply.status === 401) {
          if (renewed) throw unauthorized(target, credentials);
          source.refused(credentials);
          renewed = true;
          continue;
        }
        // After any other answer, a 401 is a new expiry.
        renewed = false;
        if (reply.status === 429) slots.slowDown(sentAt);
        else slots.speedUp();
        const allowed = retriesFor(reply, heardAt - sentAt);
        if (retry >= (reply.status === 429 ? allowed : Math.min(allowed, call.retries ?? allowed))) return reply;
        retryAfter = reply.headers["retry-after"];
      } catch (error) {
        for (const reason of [signal, call.stream?.signal]) reason?.throwIfAborted();
        // Only what the system or the network reports has a code.
        if (!codeOf(error)) throw error;
        const fault = tlsFault(target, error);
        if (fault) throw fault;
        if (["SILENCE", "ETIMEDOUT"].includes(codeOf(error))) silences++;
        const allowed = heardAt !== undefined ? RETRIES.passing : isAbsence(error) ? 0 : RETRIES.firstContact;
        if (call.stream || retry >= allowed || silences > RETRIES.silence) throw giveUp(call, error, began);
      }
      const pause = pauseBefore(retry++, timeout, retryAfter);
      await sleep(pause, undefined, { signal: stop ? AbortSignal.any([signal, stop]) : signal }).catch(() => {});
    }
  }

  /** If nothing else was answered meanwhile either, the queue would only wait for the same end. */
  function giveUp(call: Call, error: unknown, began: number): LeadlineError {
    const fault = unreachable(target, error);
    if (!call.stream && (heardAt ?? 0) < (began + performance.now()) / 2) {
      heardAt = undefined;
      slots.failWaiting(fault);
    }
    return fault;
  }

  return {
    server: target.endpoint.server,
    timeoutMilliseconds: timeout,
    signal,
    async send(call) {
      if (call.stream) return persist(call);
      await slots.take(call.urgent);
      try {
        return await persist(call);
      } finally {
        slots.release();
      }
    },
    close: () => life.abort(new LeadlineError({ code: "closed", message: "The connection to the cluster is closed." })),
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
