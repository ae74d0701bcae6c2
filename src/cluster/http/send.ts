/** Sends one request, as often as it takes. `retry.ts` has the rules, and `policy.ts` what an apply adds to them. */
import { setTimeout as sleep } from "node:timers/promises";
import { LeadlineError } from "../../object/problem.ts";
import type { CredentialSource } from "../auth/credentials.ts";
import type { Sending } from "../cluster.ts";
import type { Credentials, ResolvedContext } from "../kubeconfig/context.ts";
import { codeOf } from "../kubeconfig/files.ts";
import { keepsFailing, tlsError, unauthorized, unreachable, whyUnreachable } from "./errors.ts";
import type { Reply } from "./exchange.ts";
import type { ServerHealth } from "./health.ts";
import type { AdaptiveLimiter } from "./limiter.ts";
import { type RequestPolicy, SHORTEST_RETRY_MS } from "./policy.ts";
import { classifyError, classifyReply, pauseBefore, RETRY_RULES, type RetryReason, silenceLimit } from "./retry.ts";
import { following } from "./signals.ts";
import type { Request, Transport } from "./transport.ts";

export interface Call extends Request, Sending {
  /** For a request that the caller can do without: it gets few retries, and its failure says nothing of the server. */
  optional?: boolean;
}

/** What the requests to one server share. */
export interface ClientState {
  context: ResolvedContext;
  signal: AbortSignal;
  /** How long the server may be silent, in milliseconds. */
  timeout: number;
  transport: Transport;
  credentials: CredentialSource;
  limiter: AdaptiveLimiter;
  health: ServerHealth;
  policy: RequestPolicy;
}

/** One request's tries so far. Times are those of `performance.now`. */
interface Tries {
  began: number;
  /** When the last try failed, or else the first began. */
  since: number;
  failures: number;
  /** The failures that count towards the limits in `RETRY_RULES`. */
  counted: RetryReason[];
}

/** If it is the last, its reply is returned, or else its error is thrown. */
interface FailedTry {
  reason: RetryReason;
  /** The cause in a few words, for the notice that requests are being retried. */
  summary: string;
  error: Error;
  reply?: Reply;
}

/** A retry that is over sooner than this is not worth telling the user about. */
const NOTICE_MILLISECONDS = 1_000;
/** No server restarts in less than this. */
const RESTART_MILLISECONDS = 1_000;
/** When a lock's renewal takes this long, the next one must not follow it down a connection that may be dead. */
const SUSPECT_MILLISECONDS = 5_000;

/** Sends a request until it has an answer worth returning, or its retries are spent. */
export async function sendWithRetries(client: ClientState, call: Call): Promise<Reply> {
  const { health, limiter } = client;
  const began = performance.now();
  const tries: Tries = { began, since: began, failures: 0, counted: [] };
  try {
    for (;;) {
      const permit = await permitFor(client, call);
      const sentAt = performance.now();
      const result = await tryOnce(client, call, tries, permit);
      if (!("reason" in result)) return result;
      if (!call.optional && RETRY_RULES[result.reason].scope === "outage") health.failed(sentAt);

      const pause = pauseOrGiveUp(client, call, tries, result);
      if (pause === undefined) {
        if (result.reply) return result.reply;
        throw result.error;
      }
      tries.since = performance.now();
      tries.failures++;
      if (!call.optional && tries.since + pause - began > NOTICE_MILLISECONDS)
        health.retrying(tries, result.summary, began);
      // The slot is kept through the pause, so that a struggling server is not sent new work in its place.
      await sleep(pause, undefined, { signal: cancelSignal(client, call) }).catch(() => {});
      if (!call.urgent) await limiter.requeue();
    }
  } finally {
    health.ended(tries);
  }
}

/** Each try of a write waits for the lock, which must have been renewed since the last sign of an outage. */
function permitFor(client: ClientState, call: Call): Promise<AbortSignal> | undefined {
  if (call.method === "GET" || call.query?.dryRun || call.urgent) return undefined;
  return client.policy.lock?.permit(client.health.failedAt, cancelSignal(client, call));
}

/** The pause before the next try, if there is to be one. Otherwise the queue may be failed along with the request. */
function pauseOrGiveUp(client: ClientState, call: Call, tries: Tries, failed: FailedTry): number | undefined {
  const { health, policy, timeout } = client;
  const { reason, reply, error } = failed;
  const { retries, scope } = RETRY_RULES[reason];
  // Part of a broken watch may have been passed on, so only its reader knows where to resume.
  if (call.stream && !reply && reason !== "unauthorized" && reason !== "credentials") return undefined;

  const now = performance.now();
  const unserved = now - Math.max(tries.began, health.servedAt);
  const isOutage = policy.outage && scope === "outage" && health.state === "answering" && health.servedAt < tries.since;
  // The lock renews itself again and again, so its own requests need not last.
  const waitsOutOutage = isOutage && !call.optional && !call.urgent;
  const allowed = call.optional && reason !== "overload" ? Math.min(retries, 2) : retries;
  const hasRetries =
    tries.counted.filter((earlier) => earlier === reason).length < allowed && unserved <= 2 * timeout + 1000;
  const left = timeLeft(client, tries);

  if (left > 0 && (waitsOutOutage || hasRetries)) {
    if (!waitsOutOutage) tries.counted.push(reason);
    return Math.min(left, pauseBefore(tries.failures, timeout, reply?.headers["retry-after"]));
  }
  // If nothing else was served of late either, the queue would only wait for the same end.
  const isServerLost = scope !== "request" && unserved > (now - tries.began) / 2;
  if (isServerLost && !call.optional && !(call.urgent && policy.outage && left > 0)) {
    health.state = "lost";
    client.limiter.failQueue(error);
  }
  return undefined;
}

/** How much longer an apply lets this request be retried. */
function timeLeft({ policy: { outage }, health }: ClientState, { began }: Tries): number {
  if (!outage) return Infinity;
  const outageEnd = (health.outageSince ?? Infinity) + outage.limitMs();
  return Math.min(began + outage.timeoutMs, outageEnd) - performance.now();
}

async function tryOnce(
  client: ClientState,
  call: Call,
  tries: Tries,
  permit: AbortSignal | undefined,
): Promise<Reply | FailedTry> {
  const { context, health } = client;
  throwIfCancelled(client, call);
  let credentials: Credentials;
  try {
    credentials = await client.credentials.current();
  } catch (error) {
    throwIfCancelled(client, call);
    if (!(error instanceof LeadlineError)) throw error;
    return { reason: "credentials", summary: error.message.replace(/\.$/, ""), error };
  }

  const left = tries.failures > 0 || health.state === "lost" ? timeLeft(client, tries) : Infinity;
  const silenceMilliseconds = Math.min(
    silenceLimit(health.state, client.timeout),
    Math.max(Math.ceil(left / 1000) * 1000, SHORTEST_RETRY_MS),
  );
  const suspectMilliseconds = call.urgent && !call.stream ? SUSPECT_MILLISECONDS : undefined;
  const sentAt = performance.now();
  try {
    const reply = await client.transport(call, { credentials, permit, silenceMilliseconds, suspectMilliseconds });
    health.state = "answering";
    client.limiter.cap(reply.capacity);
    if (reply.status !== 401) return judgeReply(client, reply, sentAt);
    if (!tries.counted.includes("unauthorized")) client.credentials.refused(credentials);
    return { reason: "unauthorized", summary: "it refuses the credentials", error: unauthorized(context, credentials) };
  } catch (cause) {
    throwIfCancelled(client, call);
    // Only what the system or the network reports has a code.
    if (!codeOf(cause)) throw cause;
    const error = tlsError(context, cause);
    if (error) return { reason: "untrusted", summary: `TLS fails (${codeOf(cause)})`, error };
    const reason = classifyError(cause, health.state, health.servedAt > tries.since);
    return { reason, summary: whyUnreachable(cause), error: unreachable(context, cause, call.path) };
  }
}

function judgeReply({ context, health, limiter }: ClientState, reply: Reply, sentAt: number): Reply | FailedTry {
  if (reply.status === 429) limiter.slowDown(sentAt);
  const isStarting = reply.status === 403 && health.failedAt - (health.outageSince ?? Infinity) > RESTART_MILLISECONDS;
  const reason = isStarting ? "starting" : classifyReply(reply, performance.now() - sentAt);
  if (reason)
    return { reason, summary: `it answers HTTP ${reply.status}`, reply, error: keepsFailing(context, reply.status) };
  health.served();
  limiter.speedUp();
  return reply;
}

function cancelSignal({ signal }: ClientState, { unless }: Call): AbortSignal {
  return unless ? following(unless, signal) : signal;
}

function throwIfCancelled({ signal }: ClientState, { unless }: Call): void {
  signal.throwIfAborted();
  unless?.throwIfAborted();
}
