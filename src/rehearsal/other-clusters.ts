import type { Declaration } from "../object/declaration.ts";

/** The declaration with every other cluster's kubeconfig unknown, so that no plan tries to reach one. */
export function withoutOtherClusters(declaration: Declaration): Declaration {
  const { clusters = [] } = declaration;
  const kubeconfig = { sources: [], compute: () => null, unknownWithout: "a plan that reaches that cluster" };
  return clusters.length > 0
    ? { ...declaration, clusters: clusters.map((one) => ({ ...one, kubeconfig })) }
    : declaration;
}
