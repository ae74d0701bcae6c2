/** Plans the chosen stacks, each with what the ones before it will have made. */
import { outputsUsedBy } from "../../object/declaration.ts";
import { keptIn } from "../../object/lazy.ts";
import { LeadlineError, type Problem } from "../../object/problem.ts";
import type { OtherStacks, PlanInput } from "../../plan/input.ts";
import type { ProjectPlan } from "../../plan/plan.ts";
import { type ExecutablePlan, type Planner, planStack } from "../../plan/planner.ts";
import { unmatched } from "../../plan/selection.ts";
import type { ProjectStack } from "../../source/project.ts";
import { addToPlan } from "../add-to-plan.ts";
import type { PlanOptions } from "../options.ts";
import { prefetch } from "../prefetch.ts";
import { planFor } from "../plan.ts";
import { withOutputsInCharts } from "./chart-outputs.ts";
import { duplicatesIn, type Neighbours, neighboursOf, withClaims, withoutMovedUninstalls } from "./claims.ts";
import { madeBy, withEarlierAdmission, withMissingDependencies, withSharedLimits } from "./earlier.ts";
import { type GatheredStack, inStack } from "./gather.ts";
import { asMember, findLeftStacks, hasLeft, projectIdOf, recordOf, storedIn } from "./membership.ts";
import { type Outputs, plannedOutputs, recordedOutputs, whyUnusable } from "./outputs.ts";
import { dependenciesOf } from "./select.ts";
import { allOf, type ProjectSession } from "./sessions.ts";
import { waitsOf } from "./waits.ts";

export interface PlannedStack extends GatheredStack {
  executable: ExecutablePlan;
  /** The names of the chosen stacks that must have ended well before it starts. */
  waitsFor: string[];
  /** Plans it once those have. */
  plannerAtTurn: Planner;
  /** The stack with its charts rendered again, where they lacked an output that those have now given. */
  atTurn?(): Promise<GatheredStack>;
}

export interface PlannedProject {
  plan: ProjectPlan;
  /** In the order of `plan`: that of their dependencies, or the reverse for a destroy. */
  stacks: PlannedStack[];
}

/** What the plan of one stack is made with. */
interface StackPlanContext {
  project: ProjectSession;
  stack: GatheredStack;
  neighbours: Neighbours;
  projectId: string;
  /** The plans of the stacks that it waits for, where they are not carried out yet. */
  earlier: Map<GatheredStack, ExecutablePlan>;
  destroyed: OtherStacks["destroyed"];
  prefetched?: PlanInput["prefetched"];
}

export async function planStacks(
  project: ProjectSession,
  gathered: GatheredStack[],
  isDestroy = false,
): Promise<PlannedProject> {
  const stacks = isDestroy ? gathered.toReversed() : gathered;
  const [neighboursFor, projectId] = await Promise.all([
    neighboursOf(project, gathered, isDestroy),
    projectIdOf(project, gathered),
  ]);
  const waits = waitsOf(project, stacks, isDestroy);
  const readings = new Map<string | undefined, ReturnType<typeof prefetch>>();
  const started = new Map<GatheredStack, Promise<PlannedStack>>();

  /** Only the stacks of one context share a reading, since another's user may have other rights in the same cluster. */
  function prefetchFor({ session: { cluster } }: GatheredStack): ReturnType<typeof prefetch> {
    return keptIn(readings, cluster.context, () => {
      const records = stacks.flatMap(({ session, stored }) =>
        session.cluster.context === cluster.context ? stored : [],
      );
      return prefetch(cluster, records);
    });
  }

  async function planOne(stack: GatheredStack): Promise<PlannedStack> {
    const { stored, options, settings } = stack;
    const neighbours = neighboursFor(stack);
    const before = waits.get(stack) ?? [];
    const [prefetched, ...planned] = await Promise.all([
      project.rehearseWith ? undefined : prefetchFor(stack),
      ...before.map(async (other) => [other, (await planOf(other)).executable] as const),
    ]);
    const destroyed = isDestroy ? before.map((other) => other.session.stack) : [];
    const common = { project, stack, neighbours, projectId, destroyed };
    const now: StackPlanContext = { ...common, earlier: new Map(isDestroy ? [] : planned), prefetched };
    const atTurn: StackPlanContext = { ...common, earlier: new Map() };
    const planner = plannerIn(now);
    const input = { declaration: stack.declaration, flags: options };
    const rendered = stack.declareWith
      ? await withOutputsInCharts(stack, (await outputsFor(now, input)).outputs)
      : stack;
    const { session, declaration } = rendered;
    const lacking = (declaration.chartOutputs ?? []).flatMap(({ isKnown, release }) => (isKnown ? [] : release));
    async function renderAtTurn(): Promise<GatheredStack> {
      const { outputs, problems } = await outputsFor(atTurn, input);
      if (problems.length > 0) throw new LeadlineError(problems);
      return withOutputsInCharts(stack, outputs, lacking);
    }
    const previous = stacks[stacks.indexOf(stack) - 1];
    // The stacks take turns on the copy, so that a rehearsal always comes out the same.
    if (project.rehearseWith && previous) await planOf(previous);
    project.rehearseWith?.(settings, planner);
    return {
      ...rendered,
      executable: await planFor(
        project.rehearseWith ? session : { ...session, planner },
        declaration,
        stored,
        options,
        { isDestroy },
      ).catch(inStack(settings)),
      waitsFor: before.map((other) => other.settings.stack),
      plannerAtTurn: plannerIn(atTurn),
      ...(lacking.length > 0 && { atTurn: renderAtTurn }),
    };
  }
  const planOf = (stack: GatheredStack): Promise<PlannedStack> => keptIn(started, stack, () => planOne(stack));

  const options: PlanOptions | undefined = gathered[0]?.options;
  const [planned, left] = await Promise.all([
    allOf(stacks.map(planOf)),
    options?.snapshot === undefined ? findLeftStacks(project, gathered, options?.env) : [],
  ]);
  const checked = await Promise.all(
    planned.map(async (one, index): Promise<PlannedStack> => {
      const stack = stacks[index] as GatheredStack;
      const neighbours = neighboursFor(stack);
      const near = planned.filter(
        (other, at) => other !== one && neighbours.chosen.includes(stacks[at] as GatheredStack),
      );
      const earlier = near.filter((other) => one.waitsFor.includes(other.settings.stack));
      const unrelated = near.filter((other) => !earlier.includes(other));
      const beside = unrelated.filter((other) => !other.waitsFor.includes(one.settings.stack));
      const plansOf = (some: PlannedStack[]) => some.map((other) => other.executable);
      // A rehearsal has played the stacks together already.
      const together =
        isDestroy || project.rehearseWith
          ? one.executable
          : withSharedLimits(one.executable, plansOf(earlier), plansOf(beside));
      const linked = isDestroy ? together : withMissingDependencies(together, plansOf(unrelated), one.settings.source);
      const executable = addToPlan(linked, {
        problems: duplicatesIn(linked, stack, neighbours),
        warnings: await unchosenWarnings(project, one.settings, isDestroy),
      });
      const sharers = unrelated.filter((other) => planned.indexOf(other) < index && createsSameCrd(one, other));
      return { ...one, executable, waitsFor: [...one.waitsFor, ...sharers.map(({ settings }) => settings.stack)] };
    }),
  );
  const plans = checked.map(({ executable }) => executable.plan);
  const { targets, replace } = options ?? {};
  const served = await Promise.all(stacks.map(({ session }) => session.cluster.discovery()));
  const problems = project.isSingle
    ? []
    : unmatched(
        { targets, replace },
        plans.flatMap(({ changes }) => changes),
        { resources: [...new Set(served)].flatMap(({ resources }) => resources) },
        "project",
      );
  return { plan: { formatVersion: 1, stacks: plans, problems, warnings: left }, stacks: checked };
}

function plannerIn(context: StackPlanContext): Planner {
  const { project, stack, neighbours, projectId, earlier, destroyed, prefetched } = context;
  return async (input: PlanInput) => {
    // A further round is one of a rehearsal, whose copy has what the earlier stacks made.
    const near = input.done
      ? []
      : [...earlier].filter(([other]) => neighbours.chosen.includes(other)).map(([, plan]) => plan);
    const made = madeBy(near);
    const { outputs, problems } = await outputsFor(context, input);
    const others: OtherStacks = {
      ...made,
      destroyed,
      outputOf: async ({ stack: from, name }) => outputs.get(from)?.get(name),
      async claimantOf(ref) {
        const claims = (await neighbours.others()).find((other) => other.needs(ref));
        return claims && { stack: claims.id.name, isApplied: claims.isChosen };
      },
    };
    const { flags, stored, isDestroy } = input;
    const planned = await planStack({
      ...input,
      declaration: await withoutMovedUninstalls(input, neighbours),
      others,
      prefetched,
      flags: made.namespaces.has(input.stack.namespace) ? { ...flags, createNamespace: true } : flags,
      stored: isDestroy ? stored : asMember(stored, projectId, stack.options.env),
    });
    // Among several stacks, a target has to match in only one.
    const own = planned.plan.problems.filter(
      ({ code, source }) => project.isSingle || code !== "unknown-object" || source,
    );
    const executable = { ...planned, plan: { ...planned.plan, problems: [...problems, ...own] } };
    if (isDestroy) return executable;
    const left = new Map<string, Promise<boolean>>();
    return withClaims(withEarlierAdmission(executable, near), neighbours, (holder) =>
      keptIn(left, holder, () => hasLeft(project, stack.session, holder, planned.stored)),
    );
  };
}

/** The outputs that a stack takes: as an earlier stack's plan has them, or else as that stack's record does. */
async function outputsFor(
  { project, stack, earlier }: StackPlanContext,
  { declaration, flags }: Pick<PlanInput, "declaration" | "flags">,
) {
  const uses = outputsUsedBy(declaration);
  const found = new Map<string, { outputs: Outputs; isPlanned: boolean }>();
  for (const other of uses.length > 0 ? dependenciesOf(stack.settings, project.all) : []) {
    if (!uses.some((use) => use.stack === other.stack)) continue;
    // With a target, a stack's outputs stay as they are.
    const plan = flags.targets?.length ? undefined : [...earlier].find(([{ settings }]) => settings === other)?.[1];
    const outputs = plan ? plannedOutputs(plan) : recordedOutputs((await storedIn(await project.open(other))).record);
    found.set(other.stack, { outputs, isPlanned: plan !== undefined });
  }
  return {
    outputs: new Map([...found].map(([name, { outputs }]) => [name, outputs])),
    problems: uses.flatMap((use) => whyUnusable(use, found.get(use.stack)) ?? []),
  };
}

/** Two charts may bring the same CRD. The first stack creates it, and the second then finds it there. */
function createsSameCrd(one: PlannedStack, other: PlannedStack): boolean {
  return [...one.executable.plans].some(
    ([key, { action }]) => action === "create" && other.executable.plans.get(key)?.action === "create",
  );
}

/** Warns of a dependency that is neither chosen nor deployed, or for a destroy, of a dependent that stays. */
async function unchosenWarnings(project: ProjectSession, stack: ProjectStack, isDestroy: boolean): Promise<Problem[]> {
  const related = project.all.filter(
    (other) =>
      other.isEnabled &&
      !project.chosen.includes(other) &&
      (isDestroy ? other.dependsOn.includes(stack.stack) : stack.dependsOn.includes(other.stack)),
  );
  const warnings = related.map(async (other): Promise<Problem[]> => {
    const stored = await recordOf(project, other);
    if (!stored || (stored.version !== undefined) !== isDestroy) return [];
    const [code, message]: [Problem["code"], string] = isDestroy
      ? ["dependent-stays", `The stack ${other.stack} depends on ${stack.stack}, and stays deployed.`]
      : [
          "dependency-missing",
          `The stack ${stack.stack} depends on ${other.stack}, which is not deployed. To cover it too, pass --with-dependencies.`,
        ];
    return [{ code, message, source: stack.source }];
  });
  return (await Promise.all(warnings)).flat();
}
