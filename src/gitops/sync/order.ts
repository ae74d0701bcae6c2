/** The order in which apps have their turn. Controllers retry, so an app comes after whatever it would wait for. */
import { definedKinds } from "../../kinds/custom-resource.ts";
import { isNamespace } from "../../kinds/namespace.ts";
import { groupBy } from "../../object/group.ts";
import { groupKindOf } from "../../object/manifest.ts";
import { type App, type AppId, appKey, type AppPair } from "../app.ts";
import { dependenciesOf } from "../flux/depends-on.ts";
import { knownObjectsOf, objectsOf } from "./strategy.ts";

/** Each app follows its parent, its dependencies with their children, and the apps that declare its CRDs and Namespaces. */
export function inOrder<T>(items: T[], appOf: (item: T) => App, formerParentOf?: (item: T) => AppId | undefined): T[] {
  const byKey = new Map(items.map((item) => [appKey(appOf(item)), item]));
  const children = groupBy(items, (item) => appKey(appOf(item).parent ?? appOf(item)));
  const providers = groupBy(
    items.flatMap((item) => provisionsOf(appOf(item)).map((what) => ({ what, item }))),
    ({ what }) => what,
  );
  const family = (key: string): T[] => {
    const own = byKey.get(key);
    const below = (children.get(key) ?? []).filter((child) => child !== own);
    return [...(own ? [own] : []), ...below.flatMap((child) => family(appKey(appOf(child))))];
  };
  const [seen, ordered] = [new Set<T>(), new Set<T>()];

  function visit(item: T | undefined): void {
    if (item === undefined || seen.has(item)) return;
    const app = appOf(item);
    const parent = app.parent && byKey.get(appKey(app.parent));
    // A child that is reached through its parent's own needs must wait for the parent all the same.
    if (parent !== undefined) visit(parent);
    if (seen.has(item) || (parent !== undefined && !ordered.has(parent))) return;
    seen.add(item);
    const former = formerParentOf?.(item);
    if (former) visit(byKey.get(appKey(former)));
    for (const dependency of dependenciesOf(app, app.declared)) family(appKey(dependency)).forEach(visit);
    for (const need of needsOf(app)) for (const provider of providers.get(need) ?? []) visit(provider.item);
    ordered.add(item);
  }
  items.forEach(visit);
  return [...new Set([...ordered, ...items])];
}

function provisionsOf(app: App): string[] {
  return knownObjectsOf(app).flatMap(({ manifest }) =>
    isNamespace(manifest) ? [`/${manifest.metadata.name}`] : definedKinds(manifest).map(groupKindOf),
  );
}

function needsOf(app: App): Set<string> {
  const ofObjects = knownObjectsOf(app).flatMap(({ manifest }) => [
    groupKindOf(manifest),
    `/${manifest.metadata.namespace}`,
  ]);
  return new Set([`/${app.destination.namespace}`, ...ofObjects]);
}

/** Where nothing else decides, an app that drops something goes first. That is the worse end of a race for an object. */
export function droppersFirst(pairs: AppPair[]): AppPair[] {
  const namesOf = (app?: App) => objectsOf(app).map(({ manifest }) => `${manifest.kind} ${manifest.metadata.name}`);
  const drops = ({ before, after }: AppPair): boolean => {
    const kept = new Set(namesOf(after));
    return !after || namesOf(before).some((name) => !kept.has(name));
  };
  const groups = groupBy(pairs, drops);
  return [...(groups.get(true) ?? []), ...(groups.get(false) ?? [])];
}
