import { codeOf } from "../kubeconfig/files.ts";
import { refusalOf } from "../refusal.ts";
import type { Reply } from "./exchange.ts";
import { isAbsence } from "./faults.ts";

/** The most retries that each kind of trouble gets. */
const RETRIES = { overload: 10, passing: 7, deadBackend: 2, slow: 1, firstContact: 2 };

/** A server is `lost` from the time that a request spends its retries on it in vain, until it answers again. */
export type ContactState = "untried" | "answering" | "lost";

/** A 500 that the same request would get again: the server answers so when the object itself is at fault. */
const BAD_OBJECT =
  /failed to (create typed|create manager|convert|merge|prune|update ManagedFields|decode|add back)|^(errors:\s+)?\.[\w.]+.*: |too large|larger than max|denied the request|cannot unmarshal|unable to convert|invalid (object|JSON patch)/i;

/** What the server says when a webhook or an aggregated API behind it does not answer. */
const DEAD_BACKEND =
  /failed calling webhook|conversion webhook for|^service unavailable$|error trying to reach service/;

/** How many times a request that got this reply is worth sending again. */
export function retriesAfterReply(reply: Reply, milliseconds: number): number {
  if (reply.status === 429) return RETRIES.overload;
  if (![408, 500, 502, 503, 504].includes(reply.status)) return 0;
  const { message } = refusalOf(reply);
  // A backend that made the server wait would do so again.
  if (DEAD_BACKEND.test(message)) return milliseconds > 2000 ? 0 : RETRIES.deadBackend;
  if (reply.status === 500 && BAD_OBJECT.test(message)) return 0;
  return milliseconds > 10_000 ? RETRIES.slow : RETRIES.passing;
}

/** The same for a request that got no reply. Only a server that has been answering is worth waiting for. */
export function retriesAfterError(error: unknown, state: ContactState): { trouble: string; allowed: number } {
  const code = codeOf(error);
  if (code === "SILENCE") return { trouble: "silence", allowed: state === "lost" ? 0 : RETRIES.slow };
  if (state !== "answering") return { trouble: "connection", allowed: isAbsence(error) ? 0 : RETRIES.firstContact };
  if (code === "ETIMEDOUT") return { trouble: "timeout", allowed: RETRIES.slow };
  return { trouble: "connection", allowed: RETRIES.passing };
}

/** How long the server may be silent: a third of the timeout, but ten seconds at least, until it has answered. */
export function patienceIn(state: ContactState, timeoutMilliseconds: number): number {
  if (state === "answering") return timeoutMilliseconds;
  return Math.min(timeoutMilliseconds, Math.max(10_000, Math.ceil(timeoutMilliseconds / 3000) * 1000));
}

/** What `Retry-After` asks for, or else a pause that doubles. It is spread, so that requests do not return as one. */
export function pauseBefore(retry: number, timeoutMilliseconds: number, retryAfter = ""): number {
  const asked = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  const pause = asked > 0 ? Math.min(asked, 60_000) : Math.min(100 * 2 ** retry, 4000, timeoutMilliseconds / 8);
  return pause * (1 + Math.random() / 4);
}
