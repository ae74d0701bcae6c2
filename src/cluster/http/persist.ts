import { setTimeout as sleep } from "node:timers/promises";
import type { LeadlineError } from "../../object/problem.ts";
import type { CredentialSource } from "../auth/credentials.ts";
import type { Sending } from "../cluster.ts";
import { codeOf } from "../kubeconfig/files.ts";
import type { Target } from "../kubeconfig/target.ts";
import type { Reply } from "./exchange.ts";
import { tlsFault, unauthorized, unreachable } from "./faults.ts";
import { type ContactState, patienceIn, pauseBefore, retriesAfterError, retriesAfterReply } from "./retry.ts";
import type { Slots } from "./slots.ts";
import type { Request, Transport } from "./transport.ts";

export interface Call extends Request, Sending {
  /** The most retries, where the caller can do without the answer or has another way to it. A 429 gets its own. */
  retries?: number;
}

/** What the requests to one server share. */
export interface Link {
  target: Target;
  signal: AbortSignal;
  /** In milliseconds. */
  timeout: number;
  transport: Transport;
  credentials: CredentialSource;
  slots: Slots;
  contact: { state: ContactState; heardAt: number };
}

/** Sends a request until it has an answer worth returning, or its retries are spent. */
export async function persist(link: Link, call: Call): Promise<Reply> {
  const { target, slots, contact } = link;
  const began = performance.now();
  // Each kind of trouble has its own count, so that waiting out an overload leaves a reset its retries.
  const troubles = new Map<string, number>();
  function mayRetry(trouble: string, allowed: number): boolean {
    const count = troubles.get(trouble) ?? 0;
    troubles.set(trouble, count + 1);
    return count < Math.min(allowed, trouble === "overload" ? allowed : (call.retries ?? allowed));
  }
  /** What stops this request would stop the queue behind it too. */
  function fatal(fault: LeadlineError): LeadlineError {
    if (call.retries === undefined) slots.failQueue(fault);
    return fault;
  }

  for (let retry = 0, renewed = false; ; ) {
    link.signal.throwIfAborted();
    call.unless?.throwIfAborted();
    const credentials = await link.credentials.current();
    const sentAt = performance.now();
    let retryAfter: string | undefined;
    try {
      const reply = await link.transport(call, credentials, patienceIn(contact.state, link.timeout));
      Object.assign(contact, { state: "answering", heardAt: performance.now() });
      slots.cap(reply.capacity);
      if (reply.status === 401) {
        if (renewed) throw fatal(unauthorized(target, credentials));
        link.credentials.refused(credentials);
        renewed = true;
        continue;
      }
      renewed = false;
      if (reply.status === 429) slots.slowDown(sentAt);
      else slots.speedUp();
      const allowed = retriesAfterReply(reply, contact.heardAt - sentAt);
      if (!mayRetry(reply.status === 429 ? "overload" : "status", allowed)) return reply;
      retryAfter = reply.headers["retry-after"];
    } catch (error) {
      link.signal.throwIfAborted();
      call.unless?.throwIfAborted();
      // Only what the system or the network reports has a code.
      if (!codeOf(error)) throw error;
      const fault = tlsFault(target, error);
      if (fault) throw fatal(fault);
      const { trouble, allowed } = retriesAfterError(error, contact.state);
      // Part of a watch may have been passed on, so only its reader knows where to resume.
      if (call.stream || !mayRetry(trouble, allowed)) {
        const othersAnswered = contact.heardAt > (began + performance.now()) / 2;
        if (othersAnswered || call.retries !== undefined) throw unreachable(target, error);
        contact.state = "lost";
        throw fatal(unreachable(target, error));
      }
    }
    // The slot is kept through the pause, so that a struggling server is not sent new work in its place.
    const signal = AbortSignal.any(call.unless ? [link.signal, call.unless] : [link.signal]);
    await sleep(pauseBefore(retry++, link.timeout, retryAfter), undefined, { signal }).catch(() => {});
    if (!call.urgent) await slots.requeue();
  }
}
