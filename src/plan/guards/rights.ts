import { NAMESPACES } from "../../kinds/namespace.ts";
import { describe } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { type Home, LEASES, SECRETS } from "../../state/home.ts";
import type { DeclaredStep } from "../draft.ts";
import { aboutStep, problemAbout } from "../explain.ts";

const FOR_STATE = [
  { resource: SECRETS, verbs: ["create", "update", "delete", "list"], purpose: "record" },
  { resource: LEASES, verbs: ["get", "create", "update", "delete"], purpose: "lock" },
];

/** The rights that an apply needs for the record and the lock, which no dry run touches. */
export async function stateRightsProblems({ cluster, stack }: Home, createsNamespace: boolean): Promise<Problem[]> {
  const { namespace } = stack;
  const lacking = FOR_STATE.map(async ({ resource, verbs, purpose }) => {
    const allowed = await Promise.all(verbs.map((verb) => cluster.can(verb, { resource, namespace })));
    const missing = verbs.filter((_, index) => !allowed[index]);
    return missing.length > 0
      ? [`${missing.join(", ")} ${resource.plural} in ${namespace}, where the stack keeps its ${purpose}`]
      : [];
  });
  const forNamespace =
    createsNamespace && !(await cluster.can("create", { resource: NAMESPACES }))
      ? [`create the Namespace ${namespace}`]
      : [];
  return [...(await Promise.all(lacking)).flat(), ...forNamespace].map((right) => ({
    code: "forbidden",
    message: `You may not ${right}. Ask the cluster's administrator for that right.`,
  }));
}

/** The rights that a write needs beyond those that its dry run proved. */
export async function writeRightsProblems(step: DeclaredStep): Promise<Problem[]> {
  const { write, unverified } = step.asked?.decision ?? {};
  const isProven = !write || (write.method === "apply" && step.change.action !== "replace" && !unverified);
  if (isProven || (await step.site.cluster.can("patch", step.address))) return [];
  return [
    problemAbout(
      aboutStep(step),
      "forbidden",
      `You may not patch ${describe(step.ref)}. Ask the cluster's administrator for that right.`,
    ),
  ];
}
