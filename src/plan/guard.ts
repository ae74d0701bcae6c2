import { namespaceRef } from "../kinds/namespace.ts";
import { keyOf } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import { SECRETS, stateName } from "../state/home.ts";
import { type Draft, declaredSteps } from "./draft.ts";
import { claimProblems } from "./guards/claims.ts";
import { consentProblems } from "./guards/consent.ts";
import { deletionProblems } from "./guards/deletion.ts";
import { inUseProblems } from "./guards/in-use.ts";
import { massDeleteProblems } from "./guards/mass-delete.ts";
import { stateRightsProblems, writeRightsProblems } from "./guards/rights.ts";
import { keptProblems, ownerProblems, stillUsedProblems, takenProblems, vitalProblems } from "./guards/still-used.ts";
import { order } from "./order.ts";
import type { Planning } from "./planning.ts";
import type { Survey } from "./survey.ts";
import type { Ground } from "./territory.ts";

/** Orders the steps, holds them to the rules that concern the whole stack, and gives every step's problems. */
export async function guard(
  draft: Draft,
  { choices, links, stack }: Planning,
  surveys: Survey[],
  { home, isDestroy }: Ground,
): Promise<Problem[]> {
  const { steps, entries, lacksNamespace } = draft;
  const claims = surveys.flatMap(({ site, holders }) =>
    claimProblems(
      steps.filter((step) => step.site === site),
      holders,
    ),
  );
  const inUse = await Promise.all(declaredSteps(steps).map((step) => inUseProblems(step, steps)));
  order(steps, links);

  const record = {
    apiVersion: SECRETS.apiVersion,
    kind: SECRETS.kind,
    namespace: stack.namespace,
    name: stateName(stack),
  };
  const staying = [
    ...surveys.flatMap(({ targets }) => [...targets.values()].map(({ ref }) => ref)),
    ...(isDestroy ? [] : [record]),
  ];
  const makesNamespace =
    lacksNamespace && !isDestroy && !steps.some(({ key }) => key === keyOf(namespaceRef(stack.namespace)));
  const writes =
    steps.some((step) => step.type === "dropped" || step.asked || step.unknowns.length > 0) || draft.unreached.size > 0;

  const asked = await Promise.all([
    ...steps.map(deletionProblems),
    ...declaredSteps(steps).map(writeRightsProblems),
    writes
      ? stateRightsProblems({ cluster: home.cluster, stack }, makesNamespace && choices.createNamespace === true)
      : [],
  ]);
  const message = `The stack's namespace, ${stack.namespace}, does not exist. Pass --create-namespace, add it to the sources, or choose another with --namespace.`;
  return [
    ...(makesNamespace && !choices.createNamespace ? [{ code: "namespace-missing", message }] : []),
    ...steps.flatMap((step) => [
      ...step.problems,
      ...stillUsedProblems(step, staying),
      ...consentProblems(step, choices),
    ]),
    ...claims,
    ...inUse.flat(),
    ...keptProblems(steps),
    ...vitalProblems(steps),
    ...ownerProblems(steps),
    ...takenProblems(steps),
    ...asked.flat(),
    ...(isDestroy
      ? []
      : massDeleteProblems(
          steps.map(({ change }) => change),
          entries.filter(({ hook }) => !hook).length,
          choices,
        )),
  ];
}
