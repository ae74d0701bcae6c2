/** `--rehearse`, `--read-only` and `--snapshot`: the same plan, with a copy of the cluster to ask and to play it on. */
import { resolve } from "node:path";
import { readOnly } from "../cluster/read-only.ts";
import { ifAllowed } from "../cluster/status.ts";
import { keptIn } from "../object/lazy.ts";
import type { StackId } from "../object/managers.ts";
import { LeadlineError, type Problem } from "../object/problem.ts";
import { some } from "../object/words.ts";
import type { Plan } from "../plan/plan.ts";
import { type Planner, planStack } from "../plan/planner.ts";
import { createRehearsal, type Rehearsal, type RehearsalOptions } from "../rehearsal/rehearsal.ts";
import { clusterIn } from "../rehearsal/snapshot/cluster.ts";
import { readSnapshot, type Snapshot, type SnapshotStack } from "../rehearsal/snapshot/file.ts";
import { lastKnown, withGuessedSecrets } from "../rehearsal/unreadable.ts";
import { parseVersion } from "../sandbox/tools/versions.ts";
import { readRecordOrInventory } from "../state/inventory-store.ts";
import type { StateLocation } from "../state/location.ts";
import { newRecord } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import { addToPlan } from "./add-to-plan.ts";
import { withCluster } from "./connection.ts";
import type { CommandOptions, PlanOptions } from "./options.ts";
import type { Session } from "./session.ts";

type Options = PlanOptions & CommandOptions;

/** One command's rehearsals. All its stacks in one cluster share a copy, and see what those before them did there. */
export interface Rehearsals {
  /** In place of `withCluster`. With a snapshot it reads no kubeconfig. */
  reach: typeof withCluster;
  /** The session with which `gather` and `planFor` give the rehearsed plan. */
  rehearsing(session: Session): Promise<Session>;
}

export async function withRehearsals<T>(options: Options, use: (rehearsals: Rehearsals) => Promise<T>): Promise<T> {
  checkOptions(options);
  const file = options.snapshot;
  const snapshot = file === undefined ? undefined : readSnapshot(resolve(options.cwd ?? ".", file), file);
  const isReadOnly = snapshot !== undefined || options.readOnly === true;
  const started = new Map<string, Rehearsal>();

  function rehearsalOf({ cluster }: Session): Rehearsal {
    return keptIn(started, cluster.server, () =>
      createRehearsal(isReadOnly ? readOnly(cluster) : cluster, {
        version: options.kubernetes,
        signal: options.signal,
        onProgress: options.throwaway?.onProgress,
        summary: snapshot ? summaryOf(snapshot) : { mode: isReadOnly ? "read-only" : "rehearse" },
      }),
    );
  }

  async function rehearsing(session: Session): Promise<Session> {
    const rehearsal = rehearsalOf(session);
    const { planner = planStack, stack } = session;
    if (!isReadOnly && options.kubernetes === undefined)
      return { ...session, planner: (input) => rehearsal.afterDryRuns(input, planner) };

    const { stored: found, state } = snapshot ? stackIn(snapshot, stack, file) : await readableRecord(session);
    // An inventory has no key, and a hash of a Secret that is made with none could be guessed against.
    const stored = { ...found, record: { ...found.record, key: found.record.key || newRecord().key } };
    const guessed = new Set<string>();
    const cluster = withGuessedSecrets(await rehearsal.target(), lastKnown(stack, stored.record), (name) =>
      guessed.add(name),
    );
    return {
      ...session,
      cluster,
      stored,
      open: async (name, way) => readOnly(await session.open(name, way)),
      async planner(input) {
        const executable = await rehearsal.onCopy(input, planner, guessed.size > 0);
        return addToPlan(executable, {
          warnings: [...(state === "unreadable" ? [noInventory(stack)] : []), ...guessWarnings(guessed)],
        });
      },
    };
  }

  const fromFile: typeof withCluster = ({ namespace }, then) =>
    then(clusterIn(snapshot as Snapshot, namespace ?? snapshot?.stacks[0]?.namespace ?? "default"), {});
  try {
    return await use({ reach: snapshot ? fromFile : withCluster, rehearsing });
  } finally {
    await Promise.all([...started.values()].map((rehearsal) => rehearsal.stop()));
  }
}

/**
 * For an apply, whose plan must be the cluster's own. Each plan gets a new copy, since the cluster has moved if there is a
 * second. A rehearsal on another version can only add problems.
 */
export function rehearsingPlanner(session: Session, options: Options): Planner {
  return (input) =>
    withRehearsals({ ...options, rehearse: true }, async ({ rehearsing }) => {
      const { planner = planStack } = await rehearsing(session);
      const rehearsed = await planner(input);
      if (options.kubernetes === undefined) return rehearsed;
      const own = await (session.planner ?? planStack)(input);
      addVerdict(own.plan, rehearsed.plan);
      return own;
    });
}

/** Adds to the cluster's `own` plan what a rehearsal on another version of Kubernetes found. */
export function addVerdict(own: Plan, rehearsed: Plan): void {
  const known = new Set(own.problems.map(({ message }) => message));
  own.problems.push(...rehearsed.problems.filter(({ message }) => !known.has(message)));
  own.rehearsal = rehearsed.rehearsal;
}

function summaryOf({ time }: Snapshot): RehearsalOptions["summary"] {
  const ageSeconds = Math.max(0, Math.round((Date.now() - Date.parse(time)) / 1000));
  return { mode: "snapshot", snapshot: { time, ageSeconds } };
}

function checkOptions({ readOnly: isReadOnly, snapshot, kubernetes, out, sandbox }: Options): void {
  const conflict = (message: string) => new LeadlineError({ code: "conflicting-options", message });
  if (kubernetes !== undefined) parseVersion(kubernetes);
  if (snapshot !== undefined && sandbox)
    throw conflict("--snapshot and --sandbox each name a cluster. Leave one of them out.");
  const flag =
    snapshot !== undefined ? "--snapshot" : isReadOnly ? "--read-only" : kubernetes !== undefined && "--kubernetes";
  if (out !== undefined && flag)
    throw conflict(
      `A plan made with ${flag} cannot be saved for apply, since the cluster itself was not asked. Leave out --out, and use --format to keep the plan.`,
    );
}

/** The record, else its inventory, else nothing at all: a reader cannot tell a new stack from one with no inventory. */
export async function readableRecord(
  location: StateLocation,
): Promise<{ stored: Stored; state: SnapshotStack["state"] }> {
  const stored = await ifAllowed(readRecordOrInventory(location));
  if (stored) return { stored, state: stored.version ? "recorded" : "new" };
  return { stored: { record: { ...newRecord(), applied: [] } }, state: "unreadable" };
}

function stackIn({ stacks }: Snapshot, stack: StackId, source: string | undefined) {
  const found = stacks.find(({ name, namespace }) => name === stack.name && namespace === stack.namespace);
  if (found) {
    const stored: Stored = { record: found.inventory, ...(found.state === "recorded" && { version: "snapshot" }) };
    return { stored, state: found.state };
  }
  const label = ({ namespace, name }: StackId): string => `${namespace}/${name}`;
  const message = `This snapshot is of the stack ${some(stacks.map(label))}, and not of ${label(stack)}. Correct --stack or -n, or take a snapshot of this stack.`;
  throw new LeadlineError({ code: "snapshot-of-other-stack", message, source });
}

export function noInventory({ namespace, name }: StackId): Problem {
  const message = `Stack ${name} has no inventory in ${namespace}, and its record may not be read. If the stack is not new, this plan misses its deletes. An apply writes the inventory, if its user may write ConfigMaps there and no quota on them is nearly full.`;
  return { code: "no-inventory", message };
}

function guessWarnings(guessed: ReadonlySet<string>): Problem[] {
  const message = `The sources look up ${some([...guessed])}, which could not be read. They were rendered with made-up values for the stack's own Secrets, and with no others.`;
  return guessed.size > 0 ? [{ code: "lookup-unreadable", message }] : [];
}
