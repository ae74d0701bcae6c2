import { createCipheriv, createDecipheriv, createHash, createHmac, randomBytes } from "node:crypto";
import * as v from "valibot";
import { identityText, sameCluster } from "../cluster/identity.ts";
import { kindOf } from "../kinds/kinds.ts";
import { content } from "../object/content.ts";
import { leaves, parseFields, project } from "../object/field-set.ts";
import { canonical, type Json } from "../object/json.ts";
import { managersOf, stackOf } from "../object/managers.ts";
import { describe, keyOf, type Manifest, toRef } from "../object/manifest.ts";
import { formatPath, valueAt, without } from "../object/path.ts";
import { LeadlineError, type Problem } from "../object/problem.ts";
import { REPLICAS } from "../plan/decide/ownership.ts";
import type { Draft, HookStep, Step } from "../plan/draft.ts";
import { aboutStep } from "../plan/explain.ts";
import { configHashPath } from "../plan/links.ts";
import { type Change, isPending } from "../plan/plan.ts";
import { revisionOf } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import type { Session } from "./session.ts";

const Mark = v.object({
  name: v.string(),
  action: v.string(),
  impact: v.string(),
  fields: v.array(v.string()),
  declared: v.optional(v.string()),
  live: v.optional(v.string()),
  managers: v.optional(v.record(v.string(), v.string())),
});
const Identity = v.object({ uid: v.optional(v.string()), fallback: v.optional(v.string()) });

/** What binds a saved plan to the world that it was made in. Every hash is keyed by the record's key. */
export const SealShape = v.object({
  identity: Identity,
  server: v.string(),
  revision: v.number(),
  clusters: v.record(v.string(), Identity),
  objects: v.record(v.string(), Mark),
});
type Seal = v.InferOutput<typeof SealShape>;
type Mark = v.InferOutput<typeof Mark>;

export function sealOf(draft: Draft): Seal {
  const { plan, stored, steps, hooks, clusters, identity } = draft;
  const byKey = new Map(steps.map((step) => [step.key, step]));
  const marks = [
    ...plan.changes.map((change) => [keyOf(change), markOf(change, byKey.get(keyOf(change)), stored)] as const),
    ...hooks.map((hook) => [`hook ${hook.key}`, hookMark(hook, stored)] as const),
  ];
  return {
    identity,
    server: plan.cluster.server,
    revision: plan.revision,
    clusters: Object.fromEntries(clusters.map(({ name, identity }) => [name, identity])),
    objects: Object.fromEntries(marks),
  };
}

/** A new stack has no key, and a hash that anyone can work out would let them guess a secret: those are left out. */
function hasher({ version, record }: Stored, step: Step | HookStep) {
  const secret = "type" in step ? aboutStep(step).secrets.paths : step.secrets.paths;
  const hash = (value: Json): string =>
    createHmac("sha256", version ? record.key : "")
      .update(canonical(value))
      .digest("base64url")
      .slice(0, 22);
  const safe = (object: Manifest): Manifest =>
    version
      ? object
      : without(content(object), [
          ...secret,
          ...(secret.length > 0 ? [["metadata", "annotations"]] : []),
          configHashPath(object),
        ]);
  return { hash, safe };
}

function markOf(change: Change, step: Step | undefined, stored: Stored): Mark {
  const mark = {
    name: describe(change),
    action: change.action,
    impact: change.impact,
    fields: (change.fields ?? []).map(({ path }) => path),
  };
  if (!step) return mark;
  const { hash, safe } = hasher(stored, step);
  const manifest = step.type === "declared" ? step.manifest : undefined;
  const { live } = step;
  if (!live || !isPending(change)) return { ...mark, declared: manifest && hash(safe(manifest)) };
  // What controllers work out, and a count that is an autoscaler's, move all the time and decide nothing.
  const churn = [...(kindOf(live).derived?.(live) ?? []), REPLICAS].filter(
    (path) => valueAt(manifest, path) === undefined,
  );
  const steady = safe(content(live, churn));
  const managers = Object.fromEntries(
    managersOf(live).map(({ manager = "", fieldsV1 }) => [manager, hash(project(steady, fieldsV1))]),
  );
  return {
    ...mark,
    declared: manifest && hash(safe(manifest)),
    live: hash([live.metadata.uid ?? null, steady]),
    managers,
  };
}

function hookMark(hook: HookStep, stored: Stored): Mark {
  const { hash, safe } = hasher(stored, hook);
  return {
    name: `The hook ${describe(hook.ref)}`,
    action: "run",
    impact: "none",
    fields: [],
    declared: hash(safe(hook.manifest)),
  };
}

function stale(source: string, message: string): Problem {
  return { code: "stale-plan", message: `${message} Make a new plan.`, source };
}

/** Throws unless this is the plan's cluster, and the stack is at the plan's revision. */
export async function checkGround(seal: Seal, { cluster }: Session, { record }: Stored, file: string): Promise<void> {
  const identity = await cluster.identity();
  if (!sameCluster(seal.identity, identity)) {
    const message = `This plan is for the cluster at ${seal.server} (${identityText(seal.identity)}), but context ${cluster.context} leads to ${cluster.server} (${identityText(identity)}). Choose the right context.`;
    throw new LeadlineError({ code: "wrong-cluster", message, source: file });
  }
  checkRevision(seal, revisionOf(record), file);
}

function checkRevision(seal: Seal, revision: number, file: string): void {
  if (revision !== seal.revision)
    throw new LeadlineError(
      stale(file, `This plan starts from revision ${seal.revision}, and the stack is now at revision ${revision}.`),
    );
}

/** Throws unless a fresh plan of the same sources is the saved one, saying for each object what moved. */
export function checkSeal(seal: Seal, draft: Draft, file: string): void {
  const now = sealOf(draft);
  checkRevision(seal, now.revision, file);
  const steps = new Map(draft.steps.map((step) => [step.key, step]));
  const problems = [...new Set([...Object.keys(seal.objects), ...Object.keys(now.objects)])].flatMap((key) => {
    const step = steps.get(key);
    const what = whatMoved(seal.objects[key], now.objects[key], step);
    return what ? [{ ...stale(file, what), ...(step && { object: toRef(step.ref) }) }] : [];
  });
  for (const [name, identity] of Object.entries(seal.clusters)) {
    if (!sameCluster(identity, now.clusters[name] ?? {}))
      problems.push(stale(file, `Cluster ${name} is no longer the one that was planned for.`));
  }
  if (problems.length > 0) throw new LeadlineError(problems);
}

function whatMoved(before: Mark | undefined, now: Mark | undefined, step: Step | undefined): string | undefined {
  if (!before || !now)
    return before ? `${before.name} is no longer part of the plan.` : `${now?.name} was not part of the plan.`;
  const unseen = now.fields.filter((path) => !before.fields.includes(path));
  const result = now.action !== before.action ? ` It was to be ${before.action}, and is now ${now.action}.` : "";
  const fields = unseen.length > 0 ? ` The apply would now also change ${unseen.slice(0, 5).join(", ")}.` : "";
  if (before.declared !== now.declared) return `${now.name} is declared differently now.${result}${fields}`;
  if (before.live === now.live && now.action === before.action && now.impact === before.impact && !fields)
    return undefined;

  const writers = (step?.live ? managersOf(step.live) : []).filter(
    ({ manager = "" }) => !stackOf(manager) && before.managers?.[manager] !== now.managers?.[manager],
  );
  const by = writers.map(
    ({ manager, time, fieldsV1 }) =>
      ` ${manager} wrote ${leaves(parseFields(fieldsV1)).slice(0, 5).map(formatPath).join(", ")} at ${time}.`,
  );
  return `${now.name} has changed in the cluster.${by.join("")}${result}${fields}`;
}

const cipherKey = (key: string): Buffer => createHash("sha256").update(`veil ${key}`).digest();

export function veil(text: string, key: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", cipherKey(key), nonce);
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64");
}

export function unveil(veiled: string, key: string, file: string): string {
  try {
    const bytes = Buffer.from(veiled, "base64");
    const decipher = createDecipheriv("aes-256-gcm", cipherKey(key), bytes.subarray(0, 12)).setAuthTag(
      bytes.subarray(12, 28),
    );
    return Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString();
  } catch {
    throw new LeadlineError(stale(file, "This plan was made for an earlier stack of the same name."));
  }
}
