/** One destination cluster, in a sandbox with no controllers. Nothing changes there by itself, so a copy in memory holds. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Address, Answer, Cluster, Discovery, WriteOptions } from "../../../cluster/cluster.ts";
import { isOfTheNetwork } from "../../../cluster/status.ts";
import { definedKinds, definitionName, DEFINITIONS, isCrd } from "../../../kinds/custom-resource.ts";
import type { Definition } from "../../../kinds/kind.ts";
import { isCustom, kindOf } from "../../../kinds/kinds.ts";
import { isNamespace } from "../../../kinds/namespace.ts";
import { equal, type JsonObject } from "../../../object/json.ts";
import { groupKindOf, keyOf, type KindName, type Manifest, type ObjectRef, refOf } from "../../../object/manifest.ts";
import { withValue } from "../../../object/path.ts";
import type { Schema } from "../../../object/schema.ts";
import { whyTooOld } from "../../../rehearsal/newer-kinds.ts";
import { REHEARSAL_MANAGER } from "../../../rehearsal/stand-ins.ts";
import { MOST_POLLS, POLL_MS, waitForDefinitions } from "./definitions.ts";
import { whyExcused } from "./excuses.ts";
import type { Target } from "./target.ts";

/** An apply is forced, and a create or an update drops unknown fields, as the controllers have it. */
export type WriteRequest = "apply" | "create" | "update" | { patch: JsonObject };

export interface JournalEntry {
  ref: ObjectRef;
  /** The object before the first write. */
  before?: Manifest;
  /** The Namespace or CRD whose deletion took it along. */
  goesWith?: ObjectRef;
}

export interface SnapshotView {
  /** What the real cluster serves. */
  discovery: Discovery;
  /** Whether the snapshot has the object, or says that there is none. */
  covers(ref: ObjectRef): Promise<boolean>;
  /** Why nothing is verified, if the copy could not run the cluster's version. */
  otherVersion?: string;
}

export interface Destination {
  cluster: Cluster;
  kubeconfig: string;
  /** Present if it started as a copy of the real cluster. */
  snapshot?: SnapshotView;
  /** While it is set, a write to an object that the snapshot covers has no effect. */
  isDeployingBase: boolean;
  /** By key, every object that was written or read. */
  objects: ReadonlyMap<string, Manifest>;
  /** The keys of what only stands in for something that the repository lacks. */
  standIns: Set<string>;
  /** By key, the objects that were deleted. Nothing stands in for them. */
  deleted: ReadonlyMap<string, Manifest>;
  /** What the apps are about to write, for which nothing stands in either. */
  expected: Manifest[];
  /** What the apps of the proposal declare. A stand-in for one of those CRDs at BASE takes its names. */
  proposed: Manifest[];
  /** By key, what the rehearsal had to assume about an object. */
  assumptions: Map<string, string>;

  /** A kind in that version, if it is served now. */
  resourceOf(type: KindName): Definition | undefined;
  /** Whether a write of that kind can be played: it is served, or only the sandbox is too old for it. */
  serves(type: KindName): boolean;
  /** Whether an object names no namespace though its kind needs one. The scope of a stand-in is only a guess. */
  lacksNamespace(ref: ObjectRef): boolean;
  /** The CRD of a custom kind, which may be a stand-in. */
  definitionOf(type: KindName): Manifest | undefined;
  schemaOf(type: KindName): Promise<Schema | undefined>;
  get(ref: ObjectRef): Promise<Manifest | undefined>;
  /** What only the sandbox refuses, such as an address outside its network, counts as written. */
  write(target: Target, request: WriteRequest, options: WriteOptions): Promise<Answer>;
  /** Deletes an object at once, with all that it holds, as the cluster's own controllers would in the end. */
  remove(ref: ObjectRef): Promise<void>;
  /** Runs a program that writes to these objects, and takes note of what it did. */
  watching<T>(refs: ObjectRef[], run: () => Promise<T>): Promise<T>;
  /** Waits until the CRDs that were written are served. */
  settle(): Promise<void>;
  /** What a controller wrote to since the last call. */
  takeJournal(): JournalEntry[];
}

const NETWORK_ATTEMPTS = 10;

export async function openDestination(
  cluster: Cluster,
  kubeconfig: string,
  snapshot?: SnapshotView,
): Promise<Destination> {
  const [discovery, version] = await Promise.all([cluster.discovery(), cluster.version()]);
  const builtIn = discovery.resources.filter((resource) => !isCustom(resource));
  const objects = new Map<string, Manifest>();
  const definitions = new Map<string, Definition[]>();
  const deleted = new Map<string, Manifest>();
  const absent = new Set<string>();
  /** The objects that the sandbox could not take, which are in memory only. */
  const unstored = new Set<string>();
  const standIns = new Set<string>();
  const unsettled = new Set<string>();
  const journal = new Map<string, JournalEntry>();
  const assumptions = new Map<string, string>();
  let settled = Promise.resolve();

  function remember(ref: ObjectRef, object: Manifest | undefined): void {
    const key = keyOf(ref);
    const old = objects.get(key);
    if (old && !object) deleted.set(key, old);
    if (isCrd(ref)) {
      for (const kind of definedKinds(old)) definitions.delete(groupKindOf(kind));
      const kinds = definedKinds(object);
      if (kinds[0]) definitions.set(groupKindOf(kinds[0]), kinds);
      if (object && !equal(old?.spec, object.spec)) unsettled.add(ref.name);
    }
    if (object) objects.set(key, object);
    else objects.delete(key);
    if (!object) absent.add(key);
  }

  const versionsOf = (type: KindName): Definition[] =>
    definitions.get(groupKindOf(type)) ??
    builtIn.filter((one) => one.kind === type.kind && groupKindOf(one) === groupKindOf(type));
  const resourceOf = (type: KindName) => versionsOf(type).find(({ apiVersion }) => apiVersion === type.apiVersion);
  const isTooNew = (type: KindName): boolean =>
    !snapshot && !resourceOf(type) && whyTooOld(type, { version, discovery }) !== undefined;

  function definitionOf(type: KindName): Manifest | undefined {
    const [resource] = definitions.get(groupKindOf(type)) ?? [];
    return resource && objects.get(keyOf({ ...DEFINITIONS, name: definitionName(resource) }));
  }

  function hasStandIn(type: KindName): boolean {
    const definition = definitionOf(type);
    return definition !== undefined && standIns.has(keyOf(refOf(definition)));
  }

  /** An object can be read and deleted in any version. */
  function addressOf(ref: ObjectRef): Address | undefined {
    const resource = resourceOf(ref) ?? versionsOf(ref)[0];
    if (resource?.namespaced && !ref.namespace) return undefined;
    return resource && { resource, namespace: ref.namespace, name: ref.name };
  }

  function settle(): Promise<void> {
    const names = [...unsettled];
    unsettled.clear();
    if (names.length > 0) settled = settled.then(() => waitForDefinitions(cluster, names));
    return settled;
  }

  async function fetch(ref: ObjectRef): Promise<Manifest | undefined> {
    if (isCustom(ref)) await settle();
    const at = addressOf(ref);
    if (!unstored.has(keyOf(ref))) remember(ref, at && (await cluster.get(at)));
    return objects.get(keyOf(ref));
  }

  async function get(ref: ObjectRef): Promise<Manifest | undefined> {
    const known = objects.get(keyOf(ref));
    const isCurrent = known ? known.apiVersion === ref.apiVersion : absent.has(keyOf(ref));
    return isCurrent ? known : fetch(ref);
  }

  async function note(ref: ObjectRef, goesWith?: ObjectRef): Promise<Manifest | undefined> {
    const before = await get(ref);
    // A Namespace that BASE used was really there. A CRD that stood in was not, and now gives way to the real one.
    const isNew = isCrd(ref) && standIns.delete(keyOf(ref));
    if (!journal.has(keyOf(ref))) journal.set(keyOf(ref), { ref, before: isNew ? undefined : before, goesWith });
    return before;
  }

  const isProtected = async (ref: ObjectRef) => destination.isDeployingBase && (await snapshot?.covers(ref));

  function send(at: Address, manifest: Manifest, request: WriteRequest, options: WriteOptions): Promise<Answer> {
    if (typeof request === "string") return cluster[request](at, manifest, { ...options, force: true, lenient: true });
    return cluster.patch(at, request.patch, { ...options, strategic: !isCustom(manifest) });
  }

  async function write({ ref, key, manifest }: Target, request: WriteRequest, options: WriteOptions): Promise<Answer> {
    const isOwn = options.manager === REHEARSAL_MANAGER.manager;
    const live = await (options.dryRun || isOwn ? get(ref) : note(ref));
    if (await isProtected(ref)) return { ok: true, object: manifest, warnings: [] };
    if (isCustom(ref)) await settle();
    const at = unstored.has(key) || isTooNew(ref) ? undefined : addressOf(ref);
    // A CRD's status moves on after it is written, and an update must name the latest version.
    const latest = request === "update" ? (await fetch(ref))?.metadata.resourceVersion : undefined;
    const body = withValue(manifest, ["metadata", "resourceVersion"], latest);
    let answer = at && (await send(at, body, request, options));
    // The allocator learns of a new range of addresses a moment later.
    for (
      let attempt = 1;
      at && answer?.ok === false && isOfTheNetwork(answer.refusal) && attempt < NETWORK_ATTEMPTS;
      attempt++
    )
      answer = await sleep(5 * POLL_MS).then(() => send(at, body, request, options));
    const excuse = at && answer?.ok === false ? whyExcused(answer.refusal, at.resource, objects) : undefined;
    if (!answer || excuse) {
      const uid = live?.metadata.uid ?? crypto.randomUUID();
      answer = { ok: true, object: withValue(manifest, ["metadata", "uid"], uid), warnings: [] };
      const why = isTooNew(ref) ? `the sandbox runs Kubernetes ${version}, which is older than its kind` : excuse;
      if (why) assumptions.set(key, why);
      if (!options.dryRun) unstored.add(key);
    }
    if (answer.ok && !options.dryRun) remember(ref, answer.object);
    return answer;
  }

  async function removeContents(container: Manifest): Promise<void> {
    const { contents } = kindOf(container);
    const held = contents ? [...objects.values()].filter((one) => contents.holds(container, refOf(one))) : [];
    await Promise.all(held.map((object) => remove(refOf(object), refOf(container))));
  }

  /** Does for an object that is being deleted what the controllers behind its finalizers would. */
  async function finalize(ref: ObjectRef): Promise<void> {
    const at = addressOf(ref);
    for (let poll = 0; at && poll < MOST_POLLS; poll++) {
      const left = await cluster.get(at);
      if (!left) break;
      if (left.metadata.finalizers?.length)
        await cluster.patch(at, { metadata: { finalizers: null } }, REHEARSAL_MANAGER);
      else if (isNamespace(ref))
        await cluster.update({ ...at, subresource: "finalize" }, { ...left, spec: {} }, REHEARSAL_MANAGER);
      else await cluster.delete(at, { gracePeriodSeconds: 0 });
    }
    remember(ref, undefined);
  }

  async function remove(ref: ObjectRef, goesWith?: ObjectRef): Promise<void> {
    const live = await note(ref, goesWith);
    if (!live || (await isProtected(ref))) return;
    await removeContents(live);
    unstored.delete(keyOf(ref));
    const at = addressOf(ref);
    const answer = at && (await cluster.delete(at, { gracePeriodSeconds: 0 }));
    // The server refuses to delete a few objects, such as the Namespace `default`.
    if (!answer || answer.ok || answer.refusal.status === 404) await finalize(ref);
  }

  async function watching<T>(refs: ObjectRef[], run: () => Promise<T>): Promise<T> {
    await Promise.all(refs.map((ref) => note(ref)));
    await settle();
    const result = await run();
    for (const batch of [refs.filter(isCrd), refs.filter((ref) => !isCrd(ref))]) {
      const reading = batch.map(async (ref) => {
        const old = objects.get(keyOf(ref));
        const now = await fetch(ref);
        if (!old || (now && !now.metadata.deletionTimestamp)) return;
        await removeContents(old);
        if (now) await finalize(ref);
      });
      await Promise.all(reading);
    }
    return result;
  }

  const destination: Destination = {
    cluster,
    kubeconfig,
    snapshot,
    isDeployingBase: true,
    objects,
    standIns,
    deleted,
    expected: [],
    proposed: [],
    assumptions,
    resourceOf,
    serves: (type) => resourceOf(type) !== undefined || isTooNew(type),
    lacksNamespace: (ref) => !ref.namespace && resourceOf(ref)?.namespaced === true && !hasStandIn(ref),
    definitionOf,
    schemaOf: async (type) => (isCustom(type) ? resourceOf(type)?.schema : cluster.schema(type.apiVersion, type.kind)),
    get,
    write,
    remove: (ref) => remove(ref),
    watching,
    settle,
    takeJournal() {
      const entries = [...journal.values()];
      journal.clear();
      return entries;
    },
  };
  return destination;
}
