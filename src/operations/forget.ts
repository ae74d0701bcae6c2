/** Lets go of a stack and deletes none of its objects, so that another tool can take them over. */
import pLimit from "p-limit";
import type { OnProgress } from "../apply/progress.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { resourceOf } from "../cluster/discovery.ts";
import { STACK_ANNOTATION } from "../object/annotations.ts";
import type { ReleaseId } from "../object/declaration.ts";
import type { Json } from "../object/json.ts";
import { isManagedBy, managerOf, UNTRACKED } from "../object/managers.ts";
import { describe, type ManagedFields, type Manifest, type ObjectRef, refOf, toRef } from "../object/manifest.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import { releaseKeyOf } from "../object/release.ts";
import { accepted } from "../state/location.ts";
import type { Entry, StackRecord } from "../state/record.ts";
import { lazyLock } from "./deploy/lazy-lock.ts";
import { publishingStore } from "./deploy/publish.ts";
import { readLiveObjects } from "./live-objects.ts";
import type { NamingOptions } from "./options.ts";
import { existingRecord } from "./record.ts";
import { type Session, withSession } from "./session.ts";
import type { Heading } from "./heading.ts";

export interface ForgetOptions extends NamingOptions {
  /** Asked before anything is written, with the number of objects that the stack has. */
  confirm?(objects: number): Promise<boolean>;
  onProgress?: OnProgress;
}

export interface Forgotten extends Pick<Heading, "formatVersion" | "stack" | "namespace"> {
  /** The objects that were the stack's. All of them are still there. */
  objects: ObjectRef[];
  /** The releases that Helm can take over, by `helm upgrade --install`. */
  releases: ReleaseId[];
  /** The record is from before releases were kept, so it does not tell whether a chart made the objects. */
  releasesUnknown?: true;
}

const LOCK_TIMEOUT_MS = 300_000;

/** The record goes last, so a forget that fails can be run again. */
export function forget(options: ForgetOptions): Promise<Forgotten> {
  return withSession(options, async (session) => {
    const { signal = new AbortController().signal, onProgress = () => {} } = options;
    const { entries } = (await existingRecord(session)).record;
    if (options.confirm && !(await options.confirm(entries.length)))
      throw new LeadlineError({ code: "declined", message: "Nothing was changed." });

    const locking = lazyLock(session, { signal, timeoutMs: LOCK_TIMEOUT_MS, onProgress });
    try {
      await locking.take();
      const stored = await existingRecord(session);
      const objects = await disownAll(session, stored.record);
      const store = publishingStore(session, onProgress);
      await store.trim(await store.write({ ...stored.record, history: [], entries: [] }, stored));
      await store.delete();
      const releases = (stored.record.releases ?? []).map(({ namespace, name, chart }) => ({ namespace, name, chart }));
      return {
        formatVersion: 1,
        stack: session.stack.name,
        namespace: session.stack.namespace,
        objects,
        releases,
        ...(!stored.record.releases && { releasesUnknown: true }),
      };
    } finally {
      await locking.release();
    }
  });
}

async function disownAll(session: Session, record: StackRecord): Promise<ObjectRef[]> {
  const manager = managerOf(session.stack);
  const items = await readLiveObjects(session, record, record.entries);
  const problems: Problem[] = items.flatMap((item) =>
    "unreadable" in item ? { code: "unreadable", message: item.unreadable, object: toRef(item.entry) } : [],
  );
  const owned = items.flatMap((item) =>
    "live" in item && item.live && isManagedBy(item.live, manager) ? { ...item, live: item.live } : [],
  );
  // Helm owns neither its hooks nor its `crds/`.
  const releaseOf = ({ release, hook, sharedCrd }: Entry): ReleaseId | undefined =>
    hook || sharedCrd ? undefined : record.releases?.find((one) => releaseKeyOf(one) === release);

  await pLimit(32).map(problems.length > 0 ? [] : owned, ({ cluster, live, entry }) =>
    disown(cluster, live, manager, releaseOf(entry)).catch((error: unknown) => problems.push(...problemsOf(error))),
  );
  if (problems.length === 0) return owned.map(({ entry }) => toRef(entry));
  const message =
    "The stack keeps its record, since not all of its objects could be let go. Mend that, and run forget again.";
  throw new LeadlineError([...problems, { code: "incomplete", message }]);
}

/**
 * The next server-side apply to an object that has no managers gives every field to one that nobody speaks for, and then
 * no tool can remove a field. So this entry stays, which claims nothing but the name.
 */
const placeholderFor = ({ apiVersion }: Manifest): ManagedFields => ({
  manager: UNTRACKED,
  operation: "Update",
  apiVersion,
  fieldsType: "FieldsV1",
  fieldsV1: { "f:metadata": { "f:name": {} } },
});

/** Removes the stack's field manager and its annotation. An object of a chart gets the marks that Helm knows its own by. */
async function disown(
  cluster: Cluster,
  seen: Manifest,
  manager: string,
  release: ReleaseId | undefined,
): Promise<void> {
  const resource = resourceOf(await cluster.discovery(), seen);
  if (!resource) return;
  const at = { resource, namespace: seen.metadata.namespace, name: seen.metadata.name };
  for (let live: Manifest | undefined = seen; live; live = await cluster.get(at)) {
    const others = live.metadata.managedFields?.filter((entry) => entry.manager !== manager) ?? [];
    const metadata: Json = {
      resourceVersion: live.metadata.resourceVersion,
      managedFields: [...others.filter((entry) => entry.manager !== UNTRACKED), placeholderFor(live)],
      annotations: {
        [STACK_ANNOTATION]: null,
        ...(release && {
          "meta.helm.sh/release-name": release.name,
          "meta.helm.sh/release-namespace": release.namespace,
        }),
      },
      ...(release && { labels: { "app.kubernetes.io/managed-by": "Helm" } }),
    };
    const answer = await cluster.patch(at, { metadata }, { manager: "helm" });
    // Someone wrote it meanwhile, or deleted it.
    if (!answer.ok && [404, 409].includes(answer.refusal.status)) continue;
    accepted(answer, `let go of ${describe(refOf(live))}`);
    return;
  }
}
