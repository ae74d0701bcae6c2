import type { Declaration } from "../object/declaration.ts";
import { problemsOf } from "../object/problem.ts";
import type { PlanInput } from "../plan/input.ts";
import type { ExecutablePlan, Planner } from "../plan/planner.ts";

/** The declaration with every other cluster's kubeconfig unknown, so that no plan tries to reach one. */
export function withoutOtherClusters(declaration: Declaration): Declaration {
  const { clusters = [] } = declaration;
  const kubeconfig = { sources: [], compute: () => null, unknownWithout: "a plan that reaches that cluster" };
  return clusters.length > 0
    ? { ...declaration, clusters: clusters.map((one) => ({ ...one, kubeconfig })) }
    : declaration;
}

/** Where a reader may not read all that is declared in another cluster, the objects of the other clusters are deferred. */
export function aroundClosedClusters(input: PlanInput, planner: Planner): Promise<ExecutablePlan> {
  return planner(input).catch((error: unknown) => {
    if (!input.declaration.clusters?.length || problemsOf(error).some(({ code }) => code !== "forbidden")) throw error;
    return planner({ ...input, declaration: withoutOtherClusters(input.declaration) });
  });
}
