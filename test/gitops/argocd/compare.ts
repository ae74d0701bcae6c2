/** Holds Leadline's answer about one pull request to what the real Argo CD did with it. */
import { isHook } from "../../../src/gitops/sync/argocd/hooks.ts";
import type { AppResult, Outcome } from "../../../src/gitops/sync/result.ts";
import { kindOf } from "../../../src/kinds/kinds.ts";
import { content } from "../../../src/object/content.ts";
import { diff } from "../../../src/object/diff.ts";
import { equal, listAt, stringifyJson, textAt } from "../../../src/object/json.ts";
import { keyOf, type Manifest } from "../../../src/object/manifest.ts";
import { formatPath, type Path } from "../../../src/object/path.ts";
import { failureOf } from "./argocd.ts";
import type { State } from "./real.ts";

export interface Sides {
  before: State;
  after: State;
  commit: string;
  apps: AppResult[];
  /** What Leadline's sandbox held at the end. */
  objects: ReadonlyMap<string, Manifest>;
}

/** What two clusters give the same object differently: addresses, UIDs, volumes and the default storage class. */
function comparable(object: Manifest): Manifest {
  const { allocated, derived } = kindOf(object);
  const ofClaims: Path[] = [
    ["spec", "volumeName"],
    ["spec", "storageClassName"],
    ["metadata", "finalizers"],
  ];
  return content(object, [
    ...(allocated?.(object) ?? []),
    ...(derived?.(object) ?? []),
    ...(object.kind === "PersistentVolumeClaim" ? ofClaims : []),
  ]);
}

/** Each difference, in words. */
export function differencesOf(name: string, { before, after, commit, apps, objects }: Sides): string[] {
  const isOwn = (key: string): boolean => key.includes(name) && !/kube-root-ca|\/Application/.test(key);
  const own = apps.filter((app) => app.name.startsWith(name));
  const differences: string[] = [];
  const expect = (what: string, real: unknown, ours: unknown, why = ""): void => {
    const [a, b] = [real, ours].map((value) => stringifyJson(value ?? null));
    if (a !== b) differences.push(`${what}: ${a} in Argo CD, ${b} in Leadline. ${why}`.trim());
  };

  const done = new Map<string, string>();
  for (const key of new Set([...before.objects.keys(), ...after.objects.keys(), ...objects.keys()].filter(isOwn))) {
    const [old, real, ours] = [before.objects.get(key), after.objects.get(key), objects.get(key)];
    const action = actionBetween(old, real);
    const object = real ?? old;
    if (action && object && !isHook(object)) done.set(key, action);
    // An app that the pull request does not touch leaves nothing in the sandbox.
    if (!action && !ours && own.every(({ outcome }) => outcome === "unchanged")) continue;
    if (!real || !ours) expect(`${key} exists`, real !== undefined, ours !== undefined);
    else
      for (const one of diff(comparable(real), comparable(ours)))
        expect(`${key} ${formatPath(one.path)}`, one.before ?? one.from, one.after ?? one.to);
  }
  const planned = new Map(own.flatMap(({ changes }) => changes.map((change) => [keyOf(change), change.action])));
  for (const key of new Set([...done.keys(), ...planned.keys()].filter(isOwn)))
    expect(key, done.get(key), planned.get(key));

  const applications = own.filter(({ kind }) => kind === "Application");
  const names = [...new Set([...before.apps.keys(), ...after.apps.keys()])]
    .filter((one) => one.startsWith(name))
    .sort();
  expect("The apps", names, applications.map((app) => app.name).sort());
  for (const app of applications) {
    const real = after.apps.get(app.name);
    const failure = real && failureOf(real, commit);
    const hasSynced = textAt(real, "status.operationState.operation.sync.revision") === commit;
    const hooks = (hasSynced ? listAt(real, "status.operationState.syncResult.resources") : [])
      .filter((one) => textAt(one, "hookType") && textAt(one, "status") === "Synced")
      .map((one) => `${textAt(one, "syncPhase")} ${textAt(one, "kind")}`);
    const isParent = names.length > 1 && app.name === name;
    const hasWritten = isParent || hooks.length > 0 || [...done.keys()].some((key) => key.includes(app.name));
    const outcome: Outcome = !real ? "deleted" : failure ? "fails" : hasWritten ? "syncs" : "unchanged";
    expect(`The outcome of ${app.name}`, outcome, app.outcome, failure?.slice(0, 400) ?? app.problems[0]?.message);
    expect(
      `The hooks of ${app.name}`,
      hooks,
      (app.hooks ?? []).map(({ event, kind }) => `${event} ${kind}`),
    );
  }
  return differences;
}

function actionBetween(old: Manifest | undefined, now: Manifest | undefined): string | undefined {
  if (!old || !now) return old ? "delete" : now && "create";
  if (old.metadata.uid !== now.metadata.uid) return "replace";
  return equal(comparable(old), comparable(now)) ? undefined : "update";
}
