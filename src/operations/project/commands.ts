/** `plan`, `apply` and `destroy` for the stacks of a project. Each has a form for one stack that was named alone. */
import { resolve } from "node:path";
import type { ProjectPlan } from "../../plan/plan.ts";
import { addToPlan } from "../add-to-plan.ts";
import { applyGathered } from "../apply.ts";
import { destroyIn, destroyMode } from "../destroy.ts";
import type {
  ApplyOptions,
  ApplyResult,
  CommandOptions,
  DeployOptions,
  DestroyOptions,
  PlanOptions,
} from "../options.ts";
import { isRehearsed } from "../plan.ts";
import type { OpenedPlan } from "../saved-plan.ts";
import { type GatheredStack, gatherStacks, inStack } from "./gather.ts";
import { type PlannedProject, type PlannedStack, planStacks } from "./plan-stacks.ts";
import {
  type DeployStack,
  plannerAtTurn,
  type ProjectDeployOptions,
  runStacks,
  type StackOutcome,
} from "./run-stacks.ts";
import type { StackSelection } from "./select.ts";
import { allOf, type ProjectSession, withProjectSession } from "./sessions.ts";

type OfSeveral<Options> = Omit<Options, keyof DeployOptions> & CommandOptions & ProjectDeployOptions;
type SavedPlans = ReadonlyMap<string, OpenedPlan>;

export async function planProject(
  selection: StackSelection,
  given: PlanOptions & CommandOptions,
): Promise<ProjectPlan> {
  const options = { sources: [], ...given };
  const within = rehearses(selection, options)
    ? (await import("./rehearse.ts")).withRehearsedProject
    : withProjectSession;
  return within(selection, options, async (project) => {
    const planned = await planStacks(project, await gatherStacks(project, options));
    const { problems, stacks } = planned.plan;
    if (options.out && [problems, ...stacks.map((plan) => plan.problems)].flat().length === 0)
      return save(options.out, selection, planned);
    return planned.plan;
  });
}

function rehearses({ cwd, chosen }: StackSelection, options: PlanOptions): boolean {
  return chosen.some((project) => isRehearsed(options, { cwd, project, sources: [] }));
}

async function save(
  file: string,
  { cwd, isSingle }: StackSelection,
  { plan, stacks }: PlannedProject,
): Promise<ProjectPlan> {
  const [{ savedFormOf }, { writePlanFile }] = await Promise.all([
    import("../saved-plan.ts"),
    import("../../saved-plan/file.ts"),
  ]);
  const path = resolve(cwd, file);
  const forms = stacks.map((one) => savedFormOf(path, one.executable, one.declaration, one.session, one.options));
  writePlanFile(path, file, isSingle && forms[0] ? forms[0] : { ...plan, stacks: forms });
  return { ...plan, stacks: plan.stacks.map((one, index) => ({ ...one, warnings: forms[index]?.warnings ?? [] })) };
}

export function applyProject(selection: StackSelection, options: OfSeveral<ApplyOptions>, saved?: SavedPlans) {
  return withPlannedApply(selection, withoutCallbacks(options), saved, (project, planned) =>
    runStacks(project, planned, options, applyOne),
  );
}

export function applyStack(selection: StackSelection, options: ApplyOptions & CommandOptions, saved?: SavedPlans) {
  return withPlannedApply(selection, options, saved, (project, planned) => runAlone(project, planned, applyOne));
}

export function destroyProject(selection: StackSelection, options: OfSeveral<DestroyOptions>): Promise<StackOutcome[]> {
  return withPlannedDestroy(selection, withoutCallbacks(options), (project, planned) =>
    runStacks(project, planned, options, destroyOne),
  );
}

export function destroyStack(
  selection: StackSelection,
  options: DestroyOptions & CommandOptions,
): Promise<ApplyResult> {
  return withPlannedDestroy(selection, options, (project, planned) => runAlone(project, planned, destroyOne));
}

function withoutCallbacks<Options extends ProjectDeployOptions>(options: Options) {
  return { ...options, onPlan: undefined, confirm: undefined, onProgress: undefined };
}

/** A signal for each stack, since Node warns of many listeners on one that is shared. */
function optionsAtTurn({ options }: PlannedStack, given: DeployOptions): ApplyOptions {
  return { ...options, ...given, signal: options.signal && AbortSignal.any([options.signal]) };
}

const applyOne: DeployStack = async (stack, session, given) => {
  const now = (await stack.atTurn?.()) ?? stack;
  const { knownOutputs } = now.session;
  return applyGathered({ ...session, knownOutputs }, now, optionsAtTurn(stack, given), stack.saved?.checkRecord);
};

const destroyOne: DeployStack = (stack, session, given) =>
  destroyIn(session, optionsAtTurn(stack, given), stack.stored);

/** A stack that is named alone asks and fails as any single stack does. */
function runAlone(project: ProjectSession, { stacks }: PlannedProject, deploy: DeployStack): Promise<ApplyResult> {
  const stack = stacks[0] as PlannedStack;
  project.letRequestsFinish();
  // The connection tells of an outage as the stack's own deploy has it.
  Object.defineProperty(project.policy, "outage", { get: () => stack.session.policy.outage });
  return deploy(stack, { ...stack.session, planner: plannerAtTurn(stack, false) }, {});
}

function withPlannedApply<T>(
  selection: StackSelection,
  given: ApplyOptions & CommandOptions,
  saved: SavedPlans | undefined,
  use: (project: ProjectSession, planned: PlannedProject) => Promise<T>,
): Promise<T> {
  const options = { sources: [], ...given };
  return withProjectSession(selection, options, async (project) => {
    const plan = async (within: ProjectSession) => planStacks(within, await gatherStacks(within, options, saved));
    const rehearsal = rehearses(selection, options) ? await import("./rehearse.ts") : undefined;
    const planned = await (rehearsal?.rehearseApply(project, options, plan) ?? plan(project));
    await allOf(
      planned.stacks.map(async ({ saved, executable, declaration }) => saved?.check(executable, declaration)),
    );
    return use(project, planned);
  });
}

function withPlannedDestroy<T>(
  selection: StackSelection,
  options: DestroyOptions & CommandOptions,
  use: (project: ProjectSession, planned: PlannedProject) => Promise<T>,
): Promise<T> {
  return withProjectSession(selection, options, async (project) => {
    const gathering = project.chosen.map(async (settings): Promise<GatheredStack> => {
      const session = await project.open(settings);
      const own = { ...options, stack: settings.stack };
      const mode = destroyMode(session, own);
      const stored = await mode.read();
      return {
        settings,
        session,
        options: own,
        stored,
        declaration: await mode.declare(stored).catch(inStack(settings)),
      };
    });
    const planned = await planStacks(project, await allOf(gathering), true);
    if (selection.isSingle) return use(project, planned);
    // What a destroy of one stack says and refuses must come before the project's one question.
    const stacks = planned.stacks.map((stack) => {
      const mode = destroyMode(stack.session, stack.options);
      mode.check(stack.executable);
      return { ...stack, executable: addToPlan(stack.executable, { warnings: mode.warnings(stack.executable) }) };
    });
    const plan = { ...planned.plan, stacks: stacks.map(({ executable }) => executable.plan) };
    return use(project, { plan, stacks });
  });
}
