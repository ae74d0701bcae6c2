/** The oracle. It sees what a user could see: the plan, and the objects before and after. */
import type { Cluster } from "../../../src/cluster/cluster.ts";
import type { Change, Problem } from "../../../src/index.ts";
import { dig, equal } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { mergePatch } from "../edits.ts";
import { lastDeclared, type Life, type Version } from "../life.ts";
import { contentOf } from "./content.ts";
import { departures } from "./end-state.ts";
import { untrueFields } from "./fields.ts";

export type Rule =
  "action" | "fields" | "end-state" | "second-plan" | "needless-replace" | "refusal" | "conflict" | "apply";

export interface Fault {
  rule: Rule;
  detail: string;
}

const ROLLED_OUT = ["Deployment", "StatefulSet", "DaemonSet"];

export const faultsOf = (rule: Rule, details: string[]): Fault[] => details.map((detail) => ({ rule, detail }));

function actionBetween(before: Manifest | undefined, after: Manifest): Change["action"] {
  if (!before) return "create";
  if (before.metadata.uid !== after.metadata.uid) return "replace";
  return equal(contentOf(before), contentOf(after)) ? "unchanged" : "update";
}

export function judgeDeploy(
  life: Life,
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
    ...faultsOf("end-state", departures(life, next, before, after)),
  ];
}

/** What the server says to the two plain ways to update: a PUT of the manifest, and a patch of what changed in it. */
async function updatesOf(cluster: Cluster, life: Life, { manifest }: Version, live: Manifest) {
  const options = { manager: "sweep", dryRun: true };
  const { resourceVersion } = live.metadata;
  return {
    PUT: await cluster.update(
      life.address,
      { ...manifest, metadata: { ...manifest.metadata, resourceVersion } },
      options,
    ),
    patch: await cluster.patch(life.address, mergePatch(lastDeclared(life), manifest), options),
  };
}

/** A replace is needless when a plain update is accepted and gets there. Ask before the apply. */
export async function judgeReplace(cluster: Cluster, life: Life, next: Version, live: Manifest): Promise<Fault[]> {
  const ways = Object.entries(await updatesOf(cluster, life, next, live)).filter(
    ([, answer]) => answer.ok && departures(life, next, live, answer.object).length === 0,
  );
  return faultsOf(
    "needless-replace",
    ways.map(([way]) => `a plain ${way} reaches the declared state`),
  );
}

/** A valid manifest may be refused only where a PUT is forbidden, or is refused for the object's status or a taken port. */
export async function judgeRefusal(
  cluster: Cluster,
  life: Life,
  next: Version,
  live: Manifest | undefined,
  problem: Problem,
): Promise<Fault[]> {
  const put = live && (await updatesOf(cluster, life, next, live)).PUT;
  const isDue =
    put?.ok === false &&
    (put.refusal.status === 403 ||
      put.refusal.message.includes("is already allocated") ||
      put.refusal.causes.some(({ field }) => field?.startsWith("status.")));
  if (problem.code === "conflict") return faultsOf("conflict", [`nobody edited it, and yet: ${problem.message}`]);
  return faultsOf("refusal", isDue ? [] : [`a valid manifest was refused: ${problem.message}`]);
}
