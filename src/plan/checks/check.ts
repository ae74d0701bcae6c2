import { groupBy } from "../../object/group.ts";
import { describe } from "../../object/manifest.ts";
import { some } from "../../object/words.ts";
import { checkAdmission, checkPoliciesOverState } from "../dependencies/admission.ts";
import { checkClaimUsers } from "../dependencies/claims-in-use.ts";
import { checkDeployerRights } from "../dependencies/deployer-rights.ts";
import { checkHandovers } from "../dependencies/handover.ts";
import { checkPodRefusals } from "../dependencies/pods.ts";
import { checkQuotas } from "../dependencies/quota.ts";
import { checkReservations } from "../dependencies/reservations.ts";
import { checkWebhooks } from "../dependencies/webhooks.ts";
import { type DecidedStack, declaredPlans, type Finding } from "../object-plan.ts";
import { EMPTY_GRAPH, type Graph } from "../order/graph.ts";
import { aboutPlan, problemAbout, problemOf } from "../problems.ts";
import { type HookPlan, turnsOf } from "../releases/release-plan.ts";
import { checkAdoption } from "./adoption.ts";
import { checkAnnotations } from "./annotations.ts";
import { checkDroppedFields, checkRandomSecrets } from "./charts.ts";
import { checkNamespace } from "./clusters.ts";
import { checkConflicts, checkLeftFields } from "./conflicts.ts";
import { checkConsent } from "./consent.ts";
import { checkMassDelete, checkProtection } from "./deletion.ts";
import { checkPodInputs } from "./pod-inputs.ts";
import { checkSelectors } from "./selectors.ts";
import { checkCascades } from "./still-used.ts";

/** A check is a pure function of the decided stack, its order, and what the checks above it found. */
const CHECKS: ((stack: DecidedStack, graph: Graph, found: readonly Finding[]) => Finding[])[] = [
  checkNamespace,
  checkAdoption,
  checkAnnotations,
  checkServerAnswers,
  checkConflicts,
  checkLeftFields,
  checkCascades,
  checkHandovers,
  checkRandomSecrets,
  // It comes after every check that can find a harm.
  checkConsent,
  checkAdmission,
  checkPoliciesOverState,
  checkPodRefusals,
  checkQuotas,
  checkWebhooks,
  checkReservations,
  checkClaimUsers,
  checkDeployerRights,
  checkCycles,
  checkProtection,
  checkMassDelete,
  checkSelectors,
  checkPodInputs,
  checkDroppedFields,
];

export function check(stack: DecidedStack, graph: Graph): Finding[] {
  return CHECKS.reduce<Finding[]>((found, one) => [...found, ...one(stack, graph, found)], []);
}

/** The checks that say whether a write passes after those before it. */
const AT_TURN: typeof CHECKS = [
  checkAdmission,
  checkPodRefusals,
  checkQuotas,
  checkWebhooks,
  checkReservations,
  checkDeployerRights,
];

/** The hooks, each with what those checks find at its turn. */
export function checkHooks(stack: DecidedStack, hooks: readonly HookPlan[]): HookPlan[] {
  const turns = groupBy(turnsOf(stack, hooks), ({ hook }) => hook);
  return hooks.map((hook) => {
    const found = (turns.get(hook) ?? []).flatMap(({ turn }) => AT_TURN.flatMap((one) => one(turn, EMPTY_GRAPH, [])));
    const doubts = found.filter((finding) => "unverified" in finding).filter(({ key }) => key === hook.object.key);
    const problems = found.filter((finding) => "problem" in finding);
    return {
      ...hook,
      unverified: hook.unverified ?? doubts[0]?.unverified,
      isRefused: hook.isRefused || problems.length > 0,
      findings: [...hook.findings, ...problems],
    };
  });
}

/** Passes on why an object was refused, and what the server warned of. */
function checkServerAnswers({ plans }: DecidedStack): Finding[] {
  return declaredPlans(plans.values()).flatMap((plan) => [
    ...plan.problems.map((problem) => ({ problem })),
    ...plan.warnings.map((text) => ({
      warning: problemAbout(aboutPlan(plan), "server-warning", `${describe(plan.object.ref)}: ${text}`),
    })),
  ]);
}

const MOST_REASONS = 6;

function checkCycles({ plans }: DecidedStack, { cycles }: Graph): Finding[] {
  return [...groupBy(cycles, ([first]) => plans.get(first?.then ?? ""))].flatMap(([plan, [edges]]) => {
    const code = edges.find((one) => one.code)?.code ?? "cycle";
    const reasons = some(
      edges.map(({ why }) => why),
      MOST_REASONS,
    );
    // A right that one deploy takes away is gone for the next as well.
    const way = edges.every((one) => one.code === "locks-out")
      ? "Make these changes as another user."
      : "Make one of these changes in an earlier deploy.";
    const message = `These wait for each other in a circle: ${reasons}. ${way}`;
    if (!plan) return [];
    const unverified = edges.map(({ then }) => ({ key: then, unverified: "its turn would never come" }));
    return [problemOf(plan, code, message), ...unverified];
  });
}
