/** The oracle. It sees what a user could see: the plan, and the objects before and after. */
import type { Answer, Cluster, ApiStatus } from "../../../src/cluster/cluster.ts";
import { refusalIfBrokenOff } from "../../../src/cluster/connected.ts";
import type { Change, Problem } from "../../../src/index.ts";
import { dig, type JsonObject, equal, listAt } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { mergePatch } from "../edits.ts";
import { lastDeclared, type History, type Version } from "../history.ts";
import { contentOf } from "./content.ts";
import { differencesFromFresh } from "./end-state.ts";
import { untrueFields } from "./fields.ts";
import { understatedImpact } from "./harms.ts";

export type Rule =
  | "action"
  | "fields"
  | "end-state"
  | "second-plan"
  | "needless-replace"
  | "refusal"
  | "conflict"
  | "apply"
  | "impact"
  | "verified"
  | "lost"
  | "lockout"
  | "crash"
  | "reachable";

export interface Fault {
  rule: Rule;
  detail: string;
}

const ROLLED_OUT = ["Deployment", "StatefulSet", "DaemonSet"];

export const faultsOf = (rule: Rule, details: string[]): Fault[] => details.map((detail) => ({ rule, detail }));

export function actionBetween(before: Manifest | undefined, after: Manifest): Change["action"] {
  if (!before) return "create";
  if (before.metadata.uid !== after.metadata.uid) return "replace";
  return equal(contentOf(before), contentOf(after)) ? "unchanged" : "update";
}

export function judgeDeploy(
  history: History,
  next: Version,
  change: Change,
  before: Manifest | undefined,
  after: Manifest,
): Fault[] {
  const action = actionBetween(before, after);
  if (action !== change.action) return faultsOf("action", [`the plan said ${change.action}, but it was ${action}`]);
  const rolled = !equal(dig(before, "spec.template"), dig(after, "spec.template"));
  const isRolloutWrong = action === "update" && ROLLED_OUT.includes(after.kind) && change.rollout !== rolled;
  const fields = change.fields ?? [];
  const isUnexplained = action === "replace" && !fields.some((field) => field.forcesReplace);
  return [
    ...faultsOf("action", isRolloutWrong ? [`the plan said rollout=${change.rollout}`] : []),
    ...faultsOf("fields", before ? untrueFields(fields, contentOf(before), contentOf(after)) : []),
    ...faultsOf("fields", isUnexplained ? [`no field is named as forcing the replace: ${change.reason}`] : []),
    ...faultsOf("impact", understatedImpact(change, before, after)),
    ...faultsOf("end-state", differencesFromFresh(history, next, before, after)),
  ];
}

/** What the server says to the two plain ways to update: a PUT of the manifest, and a patch of what changed in it. */
async function updatesOf(cluster: Cluster, history: History, { manifest }: Version, live: Manifest) {
  const options = { manager: "sweep", dryRun: true };
  // The server itself goes on writing the status of a CRD or an APIService.
  async function put({ metadata: { resourceVersion } }: Manifest): Promise<Answer> {
    const body = { ...manifest, metadata: { ...manifest.metadata, resourceVersion } };
    const answer = await cluster.update(history.address, body, options).catch(refusalIfBrokenOff);
    const now = !answer.ok && answer.refusal.status === 409 && (await cluster.get(history.address));
    return now && now.metadata.resourceVersion !== resourceVersion ? put(now) : answer;
  }
  return {
    PUT: await put(live),
    patch: await cluster
      .patch(history.address, mergePatch(lastDeclared(history), manifest), options)
      .catch(refusalIfBrokenOff),
  };
}

/** A replace is needless when a plain update is accepted and gets there. Ask before the apply. */
export async function judgeReplace(
  cluster: Cluster,
  history: History,
  next: Version,
  live: Manifest,
): Promise<Fault[]> {
  const ways = Object.entries(await updatesOf(cluster, history, next, live)).filter(([, answer]) =>
    reaches(history, next, live, answer),
  );
  return faultsOf(
    "needless-replace",
    ways.map(([way]) => `a plain ${way} reaches the declared state`),
  );
}

/**
 * A valid manifest may be refused only where no plain update gets there, a PUT meets an obstacle that a replace must not
 * go around, and the problem names that obstacle.
 */
export async function judgeRefusal(
  cluster: Cluster,
  history: History,
  next: Version,
  live: Manifest | undefined,
  problem: Problem,
): Promise<Fault[]> {
  if (problem.code === "conflict") return faultsOf("conflict", [`nobody edited it, and yet: ${problem.message}`]);
  if (problem.code === "claim-taken" && (await asksForTakenPort(cluster, history, next))) return [];
  const updates = live && (await updatesOf(cluster, history, next, live));
  // An update keeps what was added to the template by hand.
  const outcomes = [next.fresh, ...(updates?.patch.ok ? [updates.patch.object] : [])];
  for (const workload of problem.code === "pods-refused" ? outcomes : [])
    if (await refusesPods(cluster, history, workload)) return [];
  const isDue =
    updates?.PUT.ok === false &&
    !reaches(history, next, live, updates.patch) &&
    namesObstacle(problem, updates.PUT.refusal);
  return faultsOf("refusal", isDue ? [] : [`a valid manifest was refused: ${problem.message}`]);
}

/** A template may be valid where no pod of it is. */
async function refusesPods(
  cluster: Cluster,
  { address: { namespace, name } }: History,
  workload: Manifest,
): Promise<boolean> {
  const template = dig(workload, "spec.jobTemplate.spec.template") ?? dig(workload, "spec.template");
  const [labels, annotations, finalizers] = ["labels", "annotations", "finalizers"].map((key) =>
    dig(template, `metadata.${key}`),
  );
  const metadata = { name: `${name}-pod`, labels, annotations, finalizers } as Manifest["metadata"];
  const claims = listAt(workload, "spec.volumeClaimTemplates").map((claim) => ({
    name: dig(claim, "metadata.name"),
    emptyDir: {},
  }));
  const spec = { ...(dig(template, "spec") as JsonObject), volumes: [...claims, ...listAt(template, "spec.volumes")] };
  const pod = { apiVersion: "v1", kind: "Pod", metadata, spec };
  const answer = await cluster.create({ resource: { ...pod, plural: "pods" }, namespace }, pod, {
    manager: "sweep",
    dryRun: true,
  });
  return !answer.ok;
}

/** The server hands out node ports at random, so now and then a generated one is another Service's. */
async function asksForTakenPort(cluster: Cluster, { address }: History, { manifest }: Version): Promise<boolean> {
  const portsOf = (service: Manifest) =>
    [
      dig(service, "spec.healthCheckNodePort"),
      ...listAt(service, "spec.ports").map((port) => dig(port, "nodePort")),
    ].filter((port) => typeof port === "number");
  const services = await cluster.list({ resource: address.resource });
  const taken = services.filter(({ metadata }) => metadata.name !== address.name).flatMap(portsOf);
  return portsOf(manifest).some((port) => taken.includes(port));
}

/** The obstacles are a denial by admission, a node port that is taken, and the object's own status. */
function namesObstacle({ code, message }: Problem, put: ApiStatus): boolean {
  if (put.status === 403) return message.includes(put.message.replace(/^.*? is forbidden: /, ""));
  if (put.status === 500) return message.includes(put.message);
  if (put.message.includes("is already allocated"))
    return code === "claim-taken" || message.includes("already allocated");
  return put.causes.some(({ field }) => field?.startsWith("status.") && message.includes(field));
}

function reaches(history: History, next: Version, live: Manifest | undefined, answer: Answer): boolean {
  return answer.ok && differencesFromFresh(history, next, live, answer.object).length === 0;
}
