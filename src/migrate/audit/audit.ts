import pLimit from "p-limit";
import type { Cluster } from "../../cluster/cluster.ts";
import { refOf } from "../../object/manifest.ts";
import type { ToolPlan } from "../tool-plan.ts";
import { type Court, deployOf, keyOfSide, openCase } from "./case.ts";
import { conceal, secretsIn } from "./conceal.ts";
import type { Finding } from "./finding.ts";
import { judge } from "./judge.ts";
import { stage } from "./stage.ts";

/** Judges every claim. With `rehearse`, the cluster must be a throwaway one: the plan's "before" is written to it. */
export async function findingsOf(plan: ToolPlan, cluster: Cluster, rehearse: boolean): Promise<Finding[]> {
  const stagings = rehearse ? await stage(plan, cluster) : undefined;
  const limit = pLimit(16);
  const cases = await limit.map(plan.claims, (claim) => openCase(claim, cluster, stagings?.get(claim)));
  const deleters = new Map(
    cases.flatMap(({ claim, before }) =>
      claim.claimed === "delete" && !claim.partial && before ? [[keyOfSide(before), claim.address] as const] : [],
    ),
  );
  const court: Court = { tool: plan.tool, cluster, deployFor: deployOf(cases), deleters };
  return limit.map(cases, async (current) => {
    const { claim, before, after, live, staging } = current;
    const verdict = await judge(court, current);
    const sides = [before, after].filter((side) => side !== undefined);
    const object = sides.find(({ manifest }) => manifest.metadata.name)?.manifest;
    const notes = [...new Set([...(verdict.notes ?? []), ...(staging?.notes ?? [])])];
    const finding = {
      address: claim.address,
      object: object && refOf(object),
      claimed: claim.claimed,
      ...verdict,
      notes,
    };
    return conceal(finding, secretsIn(sides, live));
  });
}
