import { setTimeout as sleep } from "node:timers/promises";
import type { CredentialSource } from "../auth/credentials.ts";
import type { Sending } from "../cluster.ts";
import { codeOf } from "../kubeconfig/files.ts";
import type { Target } from "../kubeconfig/target.ts";
import type { Reply } from "./exchange.ts";
import { keepsFailing, tlsFault, unauthorized, unreachable } from "./faults.ts";
import {
  type ContactState,
  isOwn,
  patienceIn,
  pauseBefore,
  RETRIES,
  type Trouble,
  troubleOfError,
  troubleOfReply,
} from "./retry.ts";
import type { Slots } from "./slots.ts";
import type { Request, Transport } from "./transport.ts";

export interface Call extends Request, Sending {
  /** For a request that the caller can do without: it gets few retries, and its failure says nothing of the server. */
  optional?: boolean;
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
  state: ContactState;
  /** When the server last gave an answer that called for no retry. */
  servedAt: number;
}

/** A try that did not end the matter. If it is the last, its reply is returned, or else its fault is thrown. */
interface Setback {
  trouble: Trouble;
  fault: Error;
  reply?: Reply;
}

/** Sends a request until it has an answer worth returning, or its retries are spent. */
export async function persist(link: Link, call: Call): Promise<Reply> {
  const began = performance.now();
  const troubles: Trouble[] = [];
  for (let since = began; ; ) {
    const result = await attempt(link, call, since, troubles);
    if (!("trouble" in result)) return result;
    const { trouble, fault, reply } = result;
    since = performance.now();

    const allowed = call.optional && trouble !== "overload" ? Math.min(RETRIES[trouble], 2) : RETRIES[trouble];
    const unserved = since - Math.max(began, link.servedAt);
    const spent =
      troubles.filter((earlier) => earlier === trouble).length >= allowed || unserved > 2 * link.timeout + 1000;
    // Part of a broken watch may have been passed on, so only its reader knows where to resume.
    if (spent || (call.stream && !reply && trouble !== "unauthorized")) {
      // If nothing else was served of late either, the queue would only wait for the same end.
      if (!call.optional && !isOwn(trouble) && unserved > (since - began) / 2) {
        link.state = "lost";
        link.slots.failQueue(fault);
      }
      if (reply) return reply;
      throw fault;
    }

    // The slot is kept through the pause, so that a struggling server is not sent new work in its place.
    const pause = pauseBefore(troubles.length, link.timeout, reply?.headers["retry-after"]);
    const signal = AbortSignal.any(call.unless ? [link.signal, call.unless] : [link.signal]);
    troubles.push(trouble);
    await sleep(pause, undefined, { signal }).catch(() => {});
    if (!call.urgent) await link.slots.requeue();
  }
}

/** `since` is when the request last failed, or else began. */
async function attempt(link: Link, call: Call, since: number, earlier: Trouble[]): Promise<Reply | Setback> {
  const { target, slots } = link;
  throwIfCalledOff(link, call);
  const credentials = await link.credentials.current();
  const sentAt = performance.now();
  try {
    const reply = await link.transport(call, credentials, patienceIn(link.state, link.timeout));
    link.state = "answering";
    slots.cap(reply.capacity);
    if (reply.status === 401) {
      if (!earlier.includes("unauthorized")) link.credentials.refused(credentials);
      return { trouble: "unauthorized", fault: unauthorized(target, credentials) };
    }
    if (reply.status === 429) slots.slowDown(sentAt);
    const trouble = troubleOfReply(reply, performance.now() - sentAt);
    if (trouble) return { trouble, reply, fault: keepsFailing(target, reply.status) };
    link.servedAt = performance.now();
    slots.speedUp();
    return reply;
  } catch (error) {
    throwIfCalledOff(link, call);
    // Only what the system or the network reports has a code.
    if (!codeOf(error)) throw error;
    const fault = tlsFault(target, error);
    if (fault) return { trouble: "hopeless", fault };
    return { trouble: troubleOfError(error, link.state, link.servedAt > since), fault: unreachable(target, error) };
  }
}

function throwIfCalledOff({ signal }: Link, { unless }: Call): void {
  signal.throwIfAborted();
  unless?.throwIfAborted();
}
