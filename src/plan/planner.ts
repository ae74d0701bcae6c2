import pLimit from "p-limit";
import { kindOf } from "../kinds/kinds.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import type { Declared, Referent } from "../object/declaration.ts";
import type { StackId } from "../object/managers.ts";
import { describe, keyOf, type ObjectRef } from "../object/manifest.ts";
import { objectPattern } from "../object/pattern.ts";
import type { Problem } from "../object/problem.ts";
import { revisionOf } from "../state/record.ts";
import { declaredStep } from "./declared-step.ts";
import type { Choices, DeclaredStep, Draft, Step, Target, Unknown, Value } from "./draft.ts";
import { droppedStep } from "./dropped-step.ts";
import { guard } from "./guard.ts";
import { type Occasion, planHooks } from "./hooks.ts";
import { linksOf, referentRef } from "./links.ts";
import type { Plan } from "./plan.ts";
import type { Planning } from "./planning.ts";
import type { Survey } from "./survey.ts";
import { abandon, type Ground, type Territory, territoryOf } from "./territory.ts";
import { absenceOf, evaluate, merged, type Resolved } from "./values.ts";
import { stackWarnings } from "./warnings.ts";

export interface PlanRequest extends Omit<Ground, "isDestroy"> {
  stack: StackId;
  choices: Choices;
  occasion: Occasion;
}

/** Plans a whole stack. It writes nothing. A plan that is refused is still returned, with its problems. */
export async function draftPlan(request: PlanRequest): Promise<Draft> {
  const { stack, choices, declaration, stored, home, occasion } = request;
  const ground = { ...request, isDestroy: occasion === "delete" };
  const { planning, territory, started } = startPlanning(request, ground);

  const territories = await Promise.all(
    [undefined, ...(declaration.clusters ?? []).map(({ name }) => name)].map(territory),
  );
  const surveys = territories.flatMap(({ survey }) => ("known" in survey ? [] : [survey]));
  const isChosen = anyOf(choices.targets);
  const declaredUids = new Set(
    surveys.flatMap(({ targets }) => [...targets.values()].map(({ live }) => live?.metadata.uid)),
  );
  const [, dropped, outputs] = await Promise.all([
    Promise.all(
      surveys.flatMap((survey) => chosenTargets(survey, isChosen).map((target) => planning.stepOf(target, survey))),
    ),
    Promise.all(
      surveys.flatMap((survey) =>
        survey.dropped
          .filter(({ ref, entry }) => isChosen(ref) && (!entry.hook || ground.isDestroy))
          .map((placed) => droppedStep(stack, placed, declaredUids)),
      ),
    ),
    outputsOf(request, planning),
  ]);
  const steps: Step[] = [
    ...(await Promise.all(
      surveys.flatMap(({ targets }) => [...targets.values()].flatMap((target) => started.get(target) ?? [])),
    )),
    ...dropped,
  ];

  const reached = new Set(territories.map(({ formerName }) => formerName));
  const left = stored.record.clusters
    .filter(({ name }) => !reached.has(name))
    .map(({ name }) => abandon(planning, ground, name));
  const elsewhere = [...territories, ...left]
    .flatMap(({ changes }) => changes)
    .filter((change) => change.action === "forget" || isChosen(change));
  const isEventful = [...steps.map(({ change }) => change), ...elsewhere].some(
    ({ action }) => action !== "unchanged" && action !== "forget",
  );
  const runsHooks = !choices.targets?.length && (isEventful || stored.record.history.at(-1)?.status !== "succeeded");
  const hooked = await Promise.all(runsHooks ? surveys.map((survey) => planHooks(planning, survey, occasion)) : []);
  const hooks = hooked.flatMap(({ hooks }) => hooks);

  const { cluster, identity, version } = home;
  const plan: Plan = {
    formatVersion: 1,
    stack: stack.name,
    namespace: stack.namespace,
    cluster: {
      context: cluster.context,
      server: cluster.server,
      identity: identity.uid ?? identity.fallback ?? "",
      version,
    },
    revision: revisionOf(stored.record),
    changes: elsewhere,
    problems: [
      ...[...surveys, ...territories, ...left, ...hooked].flatMap(({ problems }) => problems),
      ...unmatched(choices, [...steps.map(({ ref }) => ref), ...elsewhere]),
    ],
    warnings: [],
  };
  const draft: Draft = {
    plan,
    stack,
    identity,
    stored,
    steps,
    hooks,
    entries: territories.flatMap(({ entries }) => entries),
    clusters: territories.flatMap(({ recorded }) => recorded ?? []),
    unreached: new Map(
      territories.flatMap(({ survey, formerName }) =>
        "known" in survey && formerName && !ground.isDestroy ? [[formerName, survey] as const] : [],
      ),
    ),
    outputs,
    lacksNamespace: surveys[0]?.missingNamespaces.has(stack.namespace) === true && !stored.version,
  };
  const problems = await guard(draft, planning, surveys, ground);
  plan.changes = [...steps.map(({ change }) => change), ...elsewhere];
  plan.problems.push(...problems);
  plan.warnings = [...steps.flatMap(({ warnings }) => warnings), ...stackWarnings(steps)];
  if (hooks.length > 0) {
    plan.hooks = (["pre", "post"] as const).flatMap((when) =>
      hooks
        .filter(({ events }) => events.includes(`${when}-${occasion}`))
        .map(({ ref }) => ({ ...ref, event: `${when}-${occasion}` as const })),
    );
  }
  return draft;
}

/** Steps and clusters are worked out on demand, so each waits for just what it refers to. */
function startPlanning({ stack, choices, declaration, stored }: PlanRequest, ground: Ground) {
  const territories = new Map<string | undefined, Promise<Territory>>();
  const started = new Map<Target, Promise<DeclaredStep>>();
  const indexes = new Map<Survey, Map<Declared, Target>>();
  const territory = (name: string | undefined): Promise<Territory> =>
    once(territories, name, () => territoryOf(planning, ground, name));

  async function resolve(referent: Referent): Promise<Resolved> {
    const ref = referentRef(referent);
    const { survey } = await territory(ref.cluster);
    if ("known" in survey) return { type: "unplaced", value: merged([survey], describe(ref)) };
    const unplaced: Unknown = { known: false, waitsFor: [describe(ref)], awaits: [] };
    if ("read" in referent) {
      const at = survey.reads.get(referent);
      const before = await Promise.all((planning.links.after.get(referent) ?? []).map(resolve));
      return at
        ? { type: "read", at, blockers: before.flatMap((one) => absenceOf(one) ?? []) }
        : { type: "unplaced", value: unplaced };
    }
    const target = once(
      indexes,
      survey,
      () => new Map([...survey.targets.values()].map((target) => [target.declared, target])),
    ).get(referent);
    return target
      ? { type: "declared", step: await planning.stepOf(target, survey) }
      : { type: "unplaced", value: unplaced };
  }

  const planning: Planning = {
    stack,
    choices,
    links: linksOf(declaration, stack.namespace, stored.record.key),
    mustReplace: choices.replace?.length ? anyOf(choices.replace) : () => false,
    limit: pLimit(100),
    stepOf: (target, survey) => once(started, target, () => declaredStep(planning, survey, target)),
    resolve,
  };
  return { planning, territory, started };
}

function once<K, V>(made: Map<K, V>, key: K, make: () => V): V {
  const value = made.get(key) ?? make();
  made.set(key, value);
  return value;
}

function anyOf(patterns: string[] = []): (ref: ObjectRef) => boolean {
  const tests = patterns.map(objectPattern);
  return (ref) => tests.length === 0 || tests.some((test) => test(ref));
}

/** The chosen objects, with those that they need and that do not exist yet. */
function chosenTargets({ targets }: Survey, isChosen: (ref: ObjectRef) => boolean): Target[] {
  const chosen = new Set([...targets.values()].filter(({ ref }) => isChosen(ref)));
  for (const { ref, manifest } of chosen.size < targets.size ? chosen : []) {
    for (const need of [namespaceRef(ref.namespace ?? ""), ...(kindOf(ref).needs?.(manifest) ?? [])]) {
      const target = targets.get(keyOf({ ...need, cluster: ref.cluster }));
      if (target && !target.live) chosen.add(target);
    }
  }
  return [...chosen];
}

function unmatched({ targets = [], replace = [] }: Choices, refs: ObjectRef[]): Problem[] {
  return [...targets, ...replace]
    .filter((pattern) => !refs.some(objectPattern(pattern)))
    .map((pattern) => ({
      code: "unknown-object",
      message: `The stack has no ${pattern}. Name an object as KIND/NAME, as in Deployment/web.`,
    }));
}

async function outputsOf({ declaration, choices }: PlanRequest, planning: Planning): Promise<Map<string, Value>> {
  const outputs = choices.targets?.length ? [] : (declaration.outputs ?? []);
  return new Map(
    await Promise.all(
      outputs.map(
        async ({ name, value }) => [name, await evaluate(value, (referent) => planning.resolve(referent))] as const,
      ),
    ),
  );
}
