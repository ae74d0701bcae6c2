import { kindOf } from "../../kinds/kinds.ts";
import { namespaceRef } from "../../kinds/namespace.ts";
import { boundAccounts } from "../../kinds/rbac.ts";
import type { Referent } from "../../object/declaration.ts";
import { describe, keyOf } from "../../object/manifest.ts";
import { orderAdmission } from "../dependencies/admission.ts";
import { orderClaimUsers } from "../dependencies/claims-in-use.ts";
import { orderDeployerRights } from "../dependencies/deployer-rights.ts";
import { orderHandovers } from "../dependencies/handover.ts";
import { orderPodRules } from "../dependencies/pods.ts";
import { orderQuotasLast, orderRoomInQuotas, orderUncertainSums } from "../dependencies/quota.ts";
import { orderReservations } from "../dependencies/reservations.ts";
import { orderWebhooks } from "../dependencies/webhooks.ts";
import {
  type DecidedStack,
  declaredPlans,
  isWritten,
  type LocatedObject,
  type ObjectPlan,
  planBeside,
} from "../object-plan.ts";
import { addEdges, edge, type Edge, EMPTY_GRAPH, type Graph, type Milestone } from "./graph.ts";

/** A rule is a pure function of the decided stack, and of the edges that the rules before it gave. */
const RULES: ((stack: DecidedStack, graph: Graph) => Edge[])[] = [
  // These come first, since a deploy fails without them. Each of the rest gives way to those above it.
  orderAsStated,
  orderContainers,
  orderReservations,
  orderClaimUsers,
  orderRoomInQuotas,
  orderDeployerRights,
  orderNeeds,
  orderHandovers,
  orderAdmission,
  orderBindings,
  orderWebhooks,
  orderQuotasLast,
  orderPodRules,
  orderUncertainSums,
];

export function order(stack: DecidedStack): Graph {
  return RULES.reduce((graph, rule) => addEdges(graph, rule(stack, graph)), EMPTY_GRAPH);
}

/** What the user said: by `after`, and by taking a value from another object. */
function orderAsStated({ plans, links: { inputs, after } }: DecidedStack): Edge[] {
  const declared = inputs.size + after.size > 0 ? declaredPlans(plans.values()) : [];
  const located = new Map<Referent, LocatedObject>(declared.map(({ object }) => [object.declared, object]));
  return declared.flatMap(({ object }) => {
    const follow = (referent: Referent, until: Milestone): Edge[] => {
      const other = located.get(referent);
      if (!other) return "read" in referent ? (after.get(referent) ?? []).flatMap((one) => follow(one, "written")) : [];
      const why = `${describe(object.ref)} is declared to wait for ${describe(other.ref)}`;
      return [edge(other.key, object.key, why, { until, required: true })];
    };
    const sources = (inputs.get(object.declared) ?? []).flatMap(({ value }) => value.sources);
    return [
      ...(after.get(object.declared) ?? []).flatMap((referent) => follow(referent, "ready")),
      ...sources.flatMap(({ from }) => follow(from, "written")),
    ];
  });
}

/** An object comes after its Namespace and its CRD. */
function orderContainers(stack: DecidedStack): Edge[] {
  // That is made before anything else, since the record lives in it.
  const own = keyOf(namespaceRef(stack.stack.namespace));
  return declaredPlans(stack.plans.values()).flatMap((plan) => {
    const { key, ref, definedBy } = plan.object;
    const after = (container: ObjectPlan | undefined, until: Milestone): Edge[] => {
      if (container?.type !== "declared") return [];
      const required = container.action === "create" && container.object.key !== own;
      const why = `${describe(ref)} needs ${describe(container.object.ref)}`;
      return [edge(container.object.key, key, why, { until: isWritten(container) ? until : "written", required })];
    };
    const crd = definedBy && stack.plans.get(definedBy.key);
    return [
      ...(ref.namespace ? after(planBeside(stack, plan, namespaceRef(ref.namespace)), "written") : []),
      ...after(crd, "ready"),
      // A changed CRD counts as ready at once, while the server may still judge by the old schema.
      ...(plan.input?.deploy?.crd?.state === "changed" && plan.action === "replace" ? after(crd, "enforced") : []),
    ];
  });
}

/** An object comes after those that it names, such as a workload after its ConfigMaps. */
function orderNeeds(stack: DecidedStack): Edge[] {
  return declaredPlans(stack.plans.values()).flatMap((plan) =>
    (kindOf(plan.manifest).needs?.(plan.manifest) ?? []).flatMap((need) => {
      const other = planBeside(stack, plan, need);
      const why = `${describe(plan.object.ref)} needs ${describe(need)}`;
      return other?.type === "declared" ? edge(other.object.key, plan.object.key, why) : [];
    }),
  );
}

/** Pods wait for their account, so with its bindings before it they start with its rights. */
function orderBindings(stack: DecidedStack): Edge[] {
  return declaredPlans(stack.plans.values()).flatMap((plan) =>
    boundAccounts(plan.manifest).flatMap((account) => {
      const other = planBeside(stack, plan, account);
      const why = `${describe(account)} gets its rights from ${describe(plan.object.ref)}`;
      return other?.type === "declared" ? edge(plan.object.key, other.object.key, why) : [];
    }),
  );
}
