/** One object's history in the sweep: who deploys it first, and the manifests that it then goes through. */
import type { Address, Cluster } from "../../src/cluster/cluster.ts";
import { refusalIfBrokenOff } from "../../src/cluster/connected.ts";
import { equal, type Json } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { edited, mergePatch } from "./edits.ts";
import { contentOf } from "./oracle/content.ts";
import { DISPOSABLE, type Harm } from "./oracle/harms.ts";
import { randomFrom } from "./random.ts";
import { instantiate, type SweptKind } from "./seeds.ts";
import type { Source } from "./values.ts";

export const CHANGES_PER_OBJECT = 3;
const ATTEMPTS = 12;

/** `client-side` records what it applied, and `helm` does not; both seem to own the server's defaults. */
const ORIGINS = ["leadline", "client-side", "leadline", "server-side", "helm"] as const;
export type Origin = (typeof ORIGINS)[number];

export interface Version {
  manifest: Manifest;
  /** What the server would create from it, asked while the name was still free. */
  fresh: Manifest;
}

export type Event =
  | { type: "created"; manifest: Manifest; by: Origin }
  | { type: "edited"; patch: Json; before: Manifest; after: Manifest }
  | { type: "deployed"; manifest: Manifest; force: boolean; withheld?: Harm };

export interface History {
  kind: SweptKind;
  address: Address;
  source: Source;
  origin: Origin;
  /** The first, and then one for each change. */
  versions: Version[];
  /** A manifest that the server would not create. */
  invalid?: Manifest;
  /** What has happened so far. */
  events: Event[];
}

export async function generateHistory(
  cluster: Cluster,
  kind: SweptKind,
  seed: number,
  index: number,
): Promise<History> {
  const random = randomFrom(`${seed} ${kind.name} ${index}`);
  const source = { random, index };
  const seeds = kind.seeds.map((manifest) => instantiate(kind, manifest, (index + 1).toString(16)));
  let manifest = seeds[index % seeds.length] as Manifest;
  const { name, namespace } = manifest.metadata;
  const address = { resource: kind.resource, namespace, name };
  const create = (body: Manifest) => cluster.create(address, body, { manager: "sweep", dryRun: true });

  const first = await create(manifest);
  if (!first.ok) throw new Error(`A seed of ${kind.name} is not valid: ${first.refusal.message}`);
  const origin = random.pick(ORIGINS) ?? "leadline";
  const history: History = { kind, address, source, origin, versions: [{ manifest, fresh: first.object }], events: [] };

  function propose(): Manifest {
    // Going back drops what was set, and another seed changes fields that are valid only together.
    if (history.versions.length > 1 && random.chance(0.2)) return history.versions.at(-2)?.manifest ?? manifest;
    if (seeds.length > 1 && random.chance(0.08)) return random.pick(seeds) ?? manifest;
    const once = edited(manifest, kind.schema, source);
    return random.chance(0.25) ? edited(once, kind.schema, source) : once;
  }

  for (let left = ATTEMPTS * CHANGES_PER_OBJECT; left > 0 && history.versions.length <= CHANGES_PER_OBJECT; left--) {
    const next = propose();
    if (equal(next, manifest)) continue;
    const answer = await create(next).catch(refusalIfBrokenOff);
    if (answer.ok) history.versions.push({ manifest: (manifest = next), fresh: answer.object });
    else if (answer.refusal.status === 422) history.invalid ??= next;
  }
  if (index % 4 === 3) history.versions = history.versions.map(asDisposable);
  return history;
}

function asDisposable({ manifest, fresh }: Version): Version {
  const annotations = { ...manifest.metadata.annotations, ...DISPOSABLE };
  return { manifest: { ...manifest, metadata: { ...manifest.metadata, annotations } }, fresh };
}

export function lastDeclared({ events }: History): Manifest | undefined {
  return events.flatMap((event) => (event.type === "edited" ? [] : [event.manifest])).at(-1);
}

/** Creates the object with the same request as the other tool would send. */
export async function createAs(cluster: Cluster, { address, origin }: History, manifest: Manifest): Promise<void> {
  const record = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(manifest) };
  const metadata = { ...manifest.metadata, annotations: { ...manifest.metadata.annotations, ...record } };
  const answer = await (origin === "server-side"
    ? cluster.apply(address, manifest, { manager: "kubectl" })
    : origin === "helm"
      ? cluster.create(address, manifest, { manager: "helm" })
      : cluster.create(address, { ...manifest, metadata }, { manager: "kubectl-client-side-apply" }));
  if (!answer.ok) throw new Error(answer.refusal.message);
}

/** Makes one random edit to the live object, as `kubectl patch` does, if the server takes any. */
export async function editByHand(cluster: Cluster, history: History, before: Manifest): Promise<void> {
  for (let left = ATTEMPTS / 2; left > 0; left--) {
    const patch = mergePatch(before, edited(before, history.kind.schema, history.source));
    const send = (dryRun: boolean) => cluster.patch(history.address, patch, { manager: "kubectl-patch", dryRun });
    const tried = await send(true).catch(refusalIfBrokenOff);
    if (!tried.ok || equal(contentOf(tried.object), contentOf(before))) continue;
    const answer = await send(false);
    if (!answer.ok) continue;
    history.events.push({ type: "edited", patch, before, after: answer.object });
    return;
  }
}
