import type { Discovery } from "../cluster/cluster.ts";
import { kindOf } from "../kinds/kinds.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import { keyInCluster, type ObjectRef } from "../object/manifest.ts";
import { objectPattern } from "../object/pattern.ts";
import type { Problem } from "../object/problem.ts";
import { suggestion } from "../object/suggest.ts";
import type { PlanFlags } from "./input.ts";
import type { DesiredObject } from "./object-plan.ts";
import type { ClusterSnapshot } from "./observe/snapshot.ts";

/** Whether one of the patterns names an object. With no patterns, every object counts. */
export function anyOf(patterns: string[] | undefined, { resources }: Discovery): (ref: ObjectRef) => boolean {
  const tests = (patterns ?? []).map((pattern) => objectPattern(pattern, resources));
  return (ref) => tests.length === 0 || tests.some((test) => test(ref));
}

/** The declared objects of a cluster that these need, and that do not exist yet. */
export function missingNeeds({ objects }: ClusterSnapshot, chosen: DesiredObject[]): DesiredObject[] {
  return chosen
    .flatMap(({ ref, manifest }) =>
      [namespaceRef(ref.namespace ?? ""), ...(kindOf(ref).needs?.(manifest) ?? [])].flatMap(
        (need) => objects.get(keyInCluster(ref.cluster, need)) ?? [],
      ),
    )
    .filter(({ live }) => !live);
}

export function unmatched(
  { targets = [], replace = [] }: PlanFlags,
  refs: ObjectRef[],
  { resources }: Pick<Discovery, "resources">,
  whole: "stack" | "project" = "stack",
): Problem[] {
  return [...targets, ...replace]
    .filter((pattern) => !refs.some(objectPattern(pattern, resources)))
    .map((pattern) => ({
      code: "unknown-object",
      message: `The ${whole} has no ${pattern}.${
        suggestion(
          pattern,
          refs.map(({ kind, name }) => `${kind}/${name}`),
        ) || " Name an object as KIND/NAME, as in Deployment/web."
      }`,
    }));
}
