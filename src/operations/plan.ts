import { connectedCluster } from "../cluster/connected.ts";
import { clusterSelector } from "../io/printed-command.ts";
import { type Declaration, outputsUsedBy, placeOf } from "../object/declaration.ts";
import { lazy } from "../object/lazy.ts";
import { LeadlineError } from "../object/problem.ts";
import type { PlanFlags, PlanInput } from "../plan/input.ts";
import type { Plan } from "../plan/plan.ts";
import { type ExecutablePlan, planStack } from "../plan/planner.ts";
import type { ChartCluster } from "../source/options.ts";
import type { AppliedObject, StackRecord } from "../state/record.ts";
import { readLastApplied, readRecord, type Stored } from "../state/store.ts";
import { refuseWithoutEnvironment, resolveConfig, type ResolvedConfig } from "./config.ts";
import { declareFor } from "./declaration.ts";
import type { CommandOptions, PlanOptions } from "./options.ts";
import { secretsOfOtherStacks } from "./other-stack-secrets.ts";
import { lastAppliedIfReadable } from "./record.ts";
import { prefetch } from "./prefetch.ts";
import { type Session, withSessionIn } from "./session.ts";
import { withUninstalls } from "./uninstall.ts";

/** Asks the cluster what an apply would do, and writes nothing to it. A refused plan resolves too. */
export async function plan(options: PlanOptions & CommandOptions): Promise<Plan> {
  options.signal?.throwIfAborted();
  const config = await resolveConfig({ sources: [], ...options });
  if (!isRehearsed(options, config))
    return withSessionIn(config, options, (session) => planIn(session, options, gatherAndPrefetch));
  const { withRehearsals } = await import("./rehearsal.ts");
  // A rehearsal reads the objects in its own way, so nothing is prefetched.
  return withRehearsals(options, ({ reach, rehearsing }) =>
    withSessionIn(config, options, async (session) => planIn(await rehearsing(session), options, gather), reach),
  );
}

export function isRehearsed(
  { rehearse, kubernetes, readOnly, snapshot }: PlanOptions,
  config: ResolvedConfig,
): boolean {
  return (kubernetes ?? snapshot) !== undefined || readOnly === true || (rehearse ?? config.project?.rehearse) === true;
}

async function planIn(session: Session, options: PlanOptions, read: typeof gatherAndPrefetch): Promise<Plan> {
  const { declaration, stored, prefetched } = await read(session, options);
  const executable = await planFor(session, declaration, stored, options, { prefetched });
  if (options.out && executable.plan.problems.length === 0)
    return (await import("./saved-plan.ts")).savePlan(options.out, executable, declaration, session, options);
  return executable.plan;
}

export type Gathered = Pick<PlanInput, "declaration" | "stored" | "prefetched">;

/** Reads the sources and the record, while the cluster is asked what every plan needs to know. */
export async function gather(
  session: Session,
  options: PlanOptions,
  savedValues?: ChartCluster["savedValues"],
): Promise<Gathered> {
  refuseWithoutEnvironment(session, options);
  const reading = Promise.resolve(session.stored ?? readRecord(session));
  const asking = Promise.allSettled([reading, connectedCluster(session.cluster)]);
  const declaration = await declareFor(session, options, {
    savedValues,
    recordKey: async () => (await reading).record.key,
    async historyOf(id, objects) {
      const { releaseHistoryOf } = await import("./release-history.ts");
      // Another stack of the project may be handing the release over.
      const adopts = options.adopt === true || session.project?.dependsOn !== undefined;
      return releaseHistoryOf(session, (await reading).record, id, { objects, adopts });
    },
  });
  const [use] = session.project?.dependsOn ? [] : outputsUsedBy(declaration);
  if (use) {
    const message = `This takes an output of the stack ${use.stack}. List both under stacks in leadline.yaml, and add ${use.stack} to this one's dependsOn.`;
    throw new LeadlineError({ code: "missing-dependency", message, source: placeOf(use.origin) });
  }
  await asking;
  const stored = await reading;
  return { declaration: await withUninstalls(session, declaration, stored.record), stored };
}

/** For a plan that follows at once. Its objects are read while the sources are. */
export async function gatherAndPrefetch(session: Session, options: PlanOptions): Promise<Gathered> {
  const stored = readRecord(session);
  const prefetching = stored.then((read) => prefetch(session.cluster, [read])).catch(() => undefined);
  return { ...(await gather({ ...session, stored }, options)), prefetched: await prefetching };
}

export async function planFor(...given: Parameters<typeof planInputFor>): Promise<ExecutablePlan> {
  const [{ planner = planStack }] = given;
  return planner(await planInputFor(...given));
}

export async function planInputFor(
  session: Session,
  declaration: Declaration,
  stored: Stored,
  flags: PlanFlags,
  { isDestroy = false, done, prefetched }: Partial<Pick<PlanInput, "isDestroy" | "done" | "prefetched">> = {},
): Promise<PlanInput> {
  return {
    stack: session.stack,
    flags: session.project?.createNamespace ? { ...flags, createNamespace: true } : flags,
    isDestroy,
    done,
    prefetched,
    declaration,
    stored,
    cluster: await connectedCluster(session.cluster),
    selector: clusterSelector({ kubeconfig: session.access.kubeconfig, context: session.cluster.context }),
    connect: async (name, options) => connectedCluster(await session.open(name, options), name),
    lastApplied: lazy(async () => (await readLastApplied(session, stored.record)).objects),
    lastHooks: lazy(() => lastHooksOf(session, stored.record)),
    secretsPutBy: secretsOfOtherStacks(session.cluster),
  };
}

/** An apply that failed may have declared hooks that it never came to run. */
async function lastHooksOf(session: Session, record: StackRecord): Promise<AppliedObject[]> {
  const succeeded = record.history.filter(({ status }) => status === "succeeded");
  const history = succeeded.length > 0 ? succeeded : record.history;
  return (await lastAppliedIfReadable(session, { ...record, history })).hooks;
}
