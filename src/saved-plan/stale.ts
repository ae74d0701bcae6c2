/** Says what has moved since a plan was saved. */
import type { Cluster } from "../cluster/cluster.ts";
import { identityText, sameCluster } from "../cluster/identity.ts";
import { leaves, parseFields } from "../object/field-set.ts";
import { equal, type Json, stringifyJson } from "../object/json.ts";
import { managersOf, stackOf } from "../object/managers.ts";
import { describe, keyOf, type Manifest, toRef } from "../object/manifest.ts";
import { formatPath } from "../object/path.ts";
import { LeadlineError, type Problem, withAdvice } from "../object/problem.ts";
import { formatTimestamp } from "../object/words.ts";
import type { ObjectPlan } from "../plan/object-plan.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import { revisionOf } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import type { Fingerprint, ObjectHashes, SavedChange, SavedPlan } from "./file.ts";
import { shareableChanges, stackHash } from "./fingerprint.ts";

const MOST_FIELDS = 5;

export async function checkCluster(saved: SavedPlan, cluster: Cluster, file: string): Promise<void> {
  const identity = await cluster.identity();
  if (sameCluster(saved.seal.identity, identity)) return;
  const message = `This plan is for the cluster at ${saved.cluster.server} (${identityText(saved.seal.identity)}), but context ${cluster.context} leads to ${cluster.server} (${identityText(identity)}). Choose the right context.`;
  throw new LeadlineError({ code: "wrong-cluster", message, source: file });
}

export function checkRecord(saved: SavedPlan, stored: Stored, file: string): void {
  if (revisionOf(stored.record) !== saved.revision) {
    const last = stored.record.history.at(-1);
    const now = last
      ? `is now at revision ${last.revision} (${last.command}, by ${last.by} at ${formatTimestamp(last.time)})`
      : "is gone";
    throw new LeadlineError(stale(file, `This plan starts from revision ${saved.revision}, and the stack ${now}.`));
  }
  if (stackHash(stored) !== saved.seal.stack)
    throw new LeadlineError(stale(file, "This plan was made for an earlier stack of the same name."));
}

export function checkObjects(saved: SavedPlan, executable: ExecutablePlan, now: Fingerprint, file: string): void {
  const before = saved.seal;
  const planned = new Map(saved.changes.map((change) => [keyOf(change), change]));
  const current = new Map<string, SavedChange>(
    shareableChanges(executable, executable.plan.changes).map((change) => [keyOf(change), change]),
  );

  const objects = [...new Map([...planned, ...current])].flatMap(([key, change]) => {
    const [was, is] = [planned.get(key), current.get(key)];
    const what =
      was && is
        ? whatMoved({ ...was, ...before.objects[key] }, { ...is, ...now.objects[key] }, executable.plans.get(key))
        : `${was ? "is no longer" : "was not"} part of the plan.`;
    return what ? [{ ...stale(file, `${describe(change)} ${what}`), object: toRef(change) }] : [];
  });
  const others = [
    ...(equal(before.hooks, now.hooks) || objects.length > 0 ? [] : ["The Helm hooks are declared differently now."]),
    ...Object.keys({ ...before.outputs, ...now.outputs })
      .filter((name) => before.outputs?.[name] !== now.outputs?.[name])
      .map((name) => `The output ${name} is declared differently now.`),
    ...Object.entries(before.unreached ?? {})
      .filter(([name, mark]) => mark !== (now.unreached?.[name] ?? mark))
      .map(([name]) => `The objects for cluster ${name} are declared differently now.`),
    ...Object.entries(before.clusters)
      .filter(([name, identity]) => !sameCluster(identity, now.clusters[name] ?? {}))
      .map(([name]) => `Cluster ${name} is no longer the one that was planned for.`),
  ];
  const problems = [...objects, ...others.map((message) => stale(file, message))];
  if (problems.length > 0) throw new LeadlineError(problems);
}

type HashedChange = SavedChange & ObjectHashes;

function whatMoved(was: HashedChange, is: HashedChange, plan: ObjectPlan | undefined): string | undefined {
  const shown = new Map(was.fields?.map(({ path, after }) => [path, after]));
  const fields = is.fields ?? [];
  const doesTheSame =
    was.action === is.action && was.impact === is.impact && fields.every(({ path }) => shown.has(path));
  if (doesTheSame && was.declared === is.declared && was.live === is.live) return undefined;

  const details = fields.flatMap(({ path, after }) => {
    if (!shown.has(path)) return `The apply would now also change ${path}.`;
    return equal(after, shown.get(path)) ? [] : `${path} was to become ${brief(shown.get(path))}, not ${brief(after)}.`;
  });
  const isRedeclared = was.declared !== is.declared;
  return [
    isRedeclared ? "is declared differently now." : "has changed in the cluster.",
    ...(plan?.object.live && !isRedeclared ? writers(was, is, plan.object.live) : []),
    ...(was.action === is.action ? [] : [`Its action was ${was.action}, and is now ${is.action}.`]),
    ...details.slice(0, MOST_FIELDS),
  ].join(" ");
}

/** Who else has written to the object since, and what. */
function writers(was: ObjectHashes, is: ObjectHashes, live: Manifest): string[] {
  return managersOf(live)
    .filter(({ manager = "" }) => was.managers && !stackOf(manager) && was.managers[manager] !== is.managers?.[manager])
    .map(({ manager, time, fieldsV1 }) => {
      const paths = leaves(parseFields(fieldsV1)).slice(0, MOST_FIELDS).map(formatPath);
      return `${manager} wrote ${paths.join(", ")}${time ? ` at ${time}` : ""}.`;
    });
}

function brief(value: Json | undefined): string {
  const text = value === undefined ? "absent" : stringifyJson(value);
  return text.length > 60 ? `${text.slice(0, 59)}…` : text;
}

function stale(source: string, message: string): Problem {
  return withAdvice({ code: "stale-plan", message, source }, "Make a new plan.");
}
