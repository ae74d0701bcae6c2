/** Has the real Argo CD take a commit, and reads what the cluster then holds. */
import { resourceOf } from "../../../src/cluster/discovery.ts";
import { dig, listAt, textAt } from "../../../src/object/json.ts";
import { keyOf, type Manifest, refOf } from "../../../src/object/manifest.ts";
import { accepted, APPLICATIONS, type ArgoCd, isSettled, TESTER } from "./argocd.ts";
import { edited } from "./objects.ts";

export interface State {
  apps: Map<string, Manifest>;
  objects: Map<string, Manifest>;
}

/** Each root names the commit itself, so that Argo CD sees a new manifest and a new commit at the same moment. */
export async function deliver(
  argo: ArgoCd,
  roots: Manifest[],
  earlier: Manifest[],
  commit: string,
  kinds: Manifest[],
): Promise<State> {
  const names = new Set(roots.map(({ metadata }) => metadata.name));
  const dropped = earlier.filter(({ metadata }) => !names.has(metadata.name));
  for (const root of dropped) await argo.remove(root);
  for (const root of roots) {
    const pinned = edited(root, {
      "spec.source.targetRevision": commit,
      'metadata.annotations["argocd.argoproj.io/deletion-approved"]': "2999-01-01T00:00:00Z",
    });
    await argo.apply(root.kind === "Application" ? pinned : root);
  }

  const synced = new Set<string>();
  const apps = await argo.until(async (all) => {
    const pending = all.filter((app) => !isSettled(app, names.has(app.metadata.name) ? commit : undefined));
    const manual = all.filter(
      (app) => !pending.includes(app) && needsSyncByHand(app) && !synced.has(app.metadata.name),
    );
    for (const app of manual) {
      const { name } = app.metadata;
      const operation = {
        sync: { revision: commit, syncOptions: dig(app, "spec.syncPolicy.syncOptions") },
        retry: dig(app, "spec.syncPolicy.retry"),
      };
      // As `argocd app sync` does, it clears the last operation, whose results would count as those of this one.
      accepted(
        await argo.cluster.patch({ ...APPLICATIONS, name }, { operation, status: { operationState: null } }, TESTER),
      );
      synced.add(name);
    }
    const present = new Set(all.map(({ metadata }) => metadata.name));
    const awaited = [...[...pending, ...manual].map(({ metadata }) => metadata.name), ...pendingSets(roots, all)];
    return [...awaited, ...dropped.map(({ metadata }) => metadata.name).filter((name) => present.has(name))];
  });
  let objects: Manifest[] = [];
  await argo.until(async () => {
    objects = await objectsIn(argo, kinds);
    const isMoving = (object: Manifest) =>
      object.metadata.deletionTimestamp ??
      (object.kind === "PersistentVolumeClaim" && textAt(object, "status.phase") !== "Bound");
    return objects.filter(isMoving).map((object) => keyOf(refOf(object)));
  });
  return {
    apps: new Map(apps.map((app) => [app.metadata.name, app])),
    objects: new Map(objects.map((object) => [keyOf(refOf(object)), object])),
  };
}

function needsSyncByHand(app: Manifest): boolean {
  return dig(app, "spec.syncPolicy.automated") === undefined && textAt(app, "status.sync.status") === "OutOfSync";
}

/** The sets that have not made their Applications yet, and the Applications of sets that are gone. */
function pendingSets(roots: Manifest[], apps: Manifest[]): string[] {
  const sets = roots.filter(({ kind }) => kind === "ApplicationSet");
  const ownerOf = ({ metadata }: Manifest) => metadata.ownerReferences?.[0]?.name;
  const orphans = apps.filter((app) => ownerOf(app) && !sets.some(({ metadata }) => metadata.name === ownerOf(app)));
  const unfinished = sets.filter((set) => {
    const wanted = `${set.metadata.name}-${textAt(listAt(listAt(set, "spec.generators")[0], "list.elements")[0], "child")}`;
    const owned = apps.filter((app) => ownerOf(app) === set.metadata.name).map(({ metadata }) => metadata.name);
    return !owned.includes(wanted) || (owned.length > 1 && !dig(set, "spec.syncPolicy.applicationsSync"));
  });
  return [...orphans, ...unfinished].map(({ metadata }) => metadata.name);
}

async function objectsIn({ cluster }: ArgoCd, kinds: Manifest[]): Promise<Manifest[]> {
  const discovery = await cluster.discovery({ refresh: true });
  const resources = new Set(kinds.flatMap((kind) => resourceOf(discovery, kind) ?? []));
  return (await Promise.all([...resources].map((resource) => cluster.list({ resource })))).flat();
}
