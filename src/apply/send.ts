import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Refusal } from "../cluster/cluster.ts";
import { equal, type JsonObject } from "../object/json.ts";
import { withSoleEntry } from "../object/managers.ts";
import type { Manifest } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import { isDeadWebhook, quotaShortfall } from "../plan/decide/refusals.ts";
import type { Write } from "../plan/decide/subject.ts";
import type { Placed } from "../plan/draft.ts";
import { type About, explain } from "../plan/explain.ts";
import type { Run } from "./run.ts";

/** Sends a write that takes effect only on that very `live` object, or, with none, only if the name is free. */
export function send(
  { site, address }: Placed,
  { method, body }: Write,
  live: Manifest | undefined,
  manager: string,
): Promise<Answer> {
  // No object has version 1, and an apply ignores the version of an object that does not exist.
  const { uid, resourceVersion } = live?.metadata ?? { resourceVersion: method === "apply" ? "1" : undefined };
  const guarded = { ...body, metadata: { ...body.metadata, uid, resourceVersion } };
  return method === "apply"
    ? site.cluster.apply(address, guarded, { manager, force: true })
    : site.cluster[method](address, guarded, { manager });
}

/** Leaves the manager with one Apply entry for just these fields. A full update leaves an Update entry besides. */
export async function settleOwnership(
  run: Run,
  at: Placed,
  about: About,
  written: Manifest,
  owns: JsonObject,
  manager: string,
): Promise<Manifest> {
  for (let [object, tries] = [written, 1]; ; tries++) {
    const [entry, ...more] = (object.metadata.managedFields ?? []).filter((entry) => entry.manager === manager);
    if (more.length === 0 && entry?.operation === "Apply" && equal(entry.fieldsV1, owns)) return object;
    const metadata = {
      resourceVersion: object.metadata.resourceVersion,
      managedFields: withSoleEntry(object, manager, owns),
    };
    const answer = await run.writing(() => at.site.cluster.patch(at.address, { metadata }, { manager }));
    if (answer.ok) return answer.object;
    if (![404, 409].includes(answer.refusal.status) || tries === 20)
      throw new LeadlineError(explain(about, answer.refusal, "update"));
    const current = await at.site.cluster.get(at.address);
    if (!current || current.metadata.uid !== written.metadata.uid) return written;
    object = current;
  }
}

/** Why a write may be refused at first and accepted a moment later. */
export interface Doubts {
  /** It follows other writes of this apply, which the server's caches and controllers have yet to take in. */
  followsOthers: boolean;
  isIntercepted: boolean;
}

/** Gives a function that, after a refusal, pauses and says yes for as long as trying again is worth it. */
export function patience(
  run: Run,
  at: Placed,
  { followsOthers, isIntercepted }: Doubts,
): (refusal: Refusal) => Promise<boolean> {
  let since: number | undefined;
  return async (refusal) => {
    const settling = quotaShortfall(refusal) ? 60_000 : [403, 404].includes(refusal.status) ? 15_000 : 3_000;
    const awaitsWebhook = isIntercepted && isDeadWebhook(refusal);
    const limit = awaitsWebhook ? run.timeoutMs : followsOthers ? settling : 0;
    if (since === undefined && awaitsWebhook)
      run.onProgress({ type: "waiting", object: at.ref, message: "its webhook does not answer yet" });
    since ??= performance.now();
    const waited = performance.now() - since;
    if (waited >= limit || run.signal.aborted) return false;
    await sleep(Math.min(1000, 50 + waited / 2));
    return true;
  };
}
