/** What the records and the locks say, without a look at any stack's objects. */
import { ifAllowed } from "../cluster/status.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import type { Plan } from "../plan/plan.ts";
import { readRecordOrInventory } from "../state/inventory-store.ts";
import { type StateLocation, CONFIG_MAPS, RECORD_LABEL, SECRETS, stateName } from "../state/location.ts";
import { breakLock, lockHolder } from "../state/lock.ts";
import { type Revision, revisionOf, type StackRecord } from "../state/record.ts";
import type { SourceSelection, StackOptions } from "./options.ts";
import { withSession } from "./session.ts";

/** `sources` serves only to name the stack, by its program. */
export type NamingOptions = StackOptions & Pick<SourceSelection, "sources">;

/** Which stack a report is about. */
export interface Heading extends Pick<Plan, "formatVersion" | "stack" | "namespace" | "revision"> {
  context: string;
}

export function headingOf({ stack, cluster }: StateLocation, record: StackRecord): Heading {
  const { name, namespace } = stack;
  return { formatVersion: 1, stack: name, namespace, context: cluster.context, revision: revisionOf(record) };
}

export type PastRevision = Omit<Revision, "objects">;

export function pastRevision({ objects: _, ...revision }: Revision): PastRevision {
  return revision;
}

export interface ListedStack extends Partial<Pick<Revision, "revision" | "time" | "by">> {
  stack: string;
  namespace: string;
  /** Its last revision's, unless its record cannot be read: then `problem` says why. */
  status: Revision["status"] | "damaged" | "too-new";
  objects?: number;
  problem?: Problem;
}

export interface Listing {
  formatVersion: 1;
  /** Absent when every namespace was searched. */
  namespace?: string;
  stacks: ListedStack[];
}

export function list(options: StackOptions & { allNamespaces?: boolean }): Promise<Listing> {
  // A session wants a stack's name, though nothing here is about one stack.
  return withSession({ ...options, stack: "any" }, async ({ cluster }) => {
    const namespace = options.allNamespaces ? undefined : cluster.namespace;
    const selection = { labelSelector: RECORD_LABEL, metadataOnly: true };
    const heads =
      (await ifAllowed(cluster.list({ resource: SECRETS, namespace }, selection))) ??
      (await cluster.list({ resource: CONFIG_MAPS, namespace }, selection));
    const stacks = heads.flatMap(({ metadata }) => {
      const stack = { namespace: metadata.namespace ?? "", name: metadata.labels?.[RECORD_LABEL] ?? "" };
      return metadata.name === stateName(stack) ? [listed({ cluster, stack })] : [];
    });
    return { formatVersion: 1, namespace, stacks: await Promise.all(stacks) };
  });
}

const UNREADABLE: Record<string, ListedStack["status"]> = { "record-damaged": "damaged", "record-too-new": "too-new" };

async function listed(location: StateLocation): Promise<ListedStack> {
  const named = { stack: location.stack.name, namespace: location.stack.namespace };
  try {
    const { history, entries } = (await readRecordOrInventory(location)).record;
    const { revision, status = "started", time, by } = history.at(-1) ?? {};
    return { ...named, status, revision, time, by, objects: entries.filter(({ hook }) => !hook).length };
  } catch (error) {
    const [problem] = problemsOf(error);
    const status = problem && UNREADABLE[problem.code];
    if (!status) throw error;
    return { ...named, status, problem };
  }
}

export interface Unlocking extends Pick<Heading, "formatVersion" | "stack" | "namespace"> {
  unlocked: boolean;
  holder?: string;
}

/** Frees the stack's lock, if it is held and `confirm` agrees. It works on a stack whose record is damaged too. */
export function unlock(options: NamingOptions & { confirm?(holder: string): Promise<boolean> }): Promise<Unlocking> {
  return withSession(options, async (session) => {
    const named = { formatVersion: 1, stack: session.stack.name, namespace: session.stack.namespace } as const;
    const holder = await lockHolder(session);
    if (!holder) return { ...named, unlocked: false };
    if (options.confirm && !(await options.confirm(holder)))
      throw new LeadlineError({ code: "declined", message: `The lock stays with ${holder}.` });
    const now = await lockHolder(session);
    if (now && now !== holder) {
      const message = `The lock has passed to ${now} meanwhile, and stays with them. Run unlock again to free that one.`;
      throw new LeadlineError({ code: "locked", message });
    }
    await breakLock(session);
    return { ...named, unlocked: true, holder };
  });
}
