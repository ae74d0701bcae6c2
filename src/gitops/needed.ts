/** Finds the unchanged apps that a rehearsal of the changed ones cannot do without. Most are ruled out by their text. */
import { definedKinds } from "../kinds/custom-resource.ts";
import { isCustom } from "../kinds/kinds.ts";
import { groupBy } from "../object/group.ts";
import { listAt } from "../object/json.ts";
import { groupKindOf, groupOf, type Manifest } from "../object/manifest.ts";
import { type App, type AppPair, appKey } from "./app.ts";
import { toApp } from "./discover.ts";
import { scalarAt } from "./fields.ts";
import { objectsOf } from "./recipe.ts";
import { type AppNode, lineageOf } from "./walk.ts";

const CRD = /\bkind["']?: *["']?CustomResourceDefinition\b/;
const NAMESPACE = /\bkind["']?: *["']?Namespace\b/;
const OF_CONTROLLERS = /^argoproj\.io\/v1alpha1 App|\.fluxcd\.io\//;

/** What some apps declare and use. A kind is named with its group, and a namespace with `Namespace/`. */
interface Footprint {
  declared: Set<string>;
  used: Set<string>;
}

export async function findNeeded(changed: AppPair[], unchanged: AppNode[]): Promise<App[]> {
  const dependencies = dependenciesOf(changed, unchanged);
  const needed = new Set(dependencies);
  for (const [cluster, pairs] of groupBy(changed, ({ before, after }) => (after ?? before)?.destination.cluster)) {
    const before = footprintOf(pairs.map((pair) => pair.before));
    // An app that cannot be rendered drops nothing.
    const after = footprintOf(
      pairs.map((pair) => (pair.after && pair.after.content.type !== "objects" ? pair.before : pair.after)),
    );
    const wanted = [...after.used].filter(
      (each) => !after.declared.has(each) && !(isNamespace(each) && before.used.has(each)),
    );
    const dropped = [...before.declared].filter((each) => !after.declared.has(each));
    const patterns = wanted.map((name) => ({ name, pattern: patternFor(name) }));

    const mayMatter = (node: AppNode): boolean =>
      dropped.length > 0 ||
      patterns.some(({ name, pattern }) => {
        const { inputs } = node.recipe;
        if (isNamespace(name))
          return (
            inputs.mentions(NAMESPACE) &&
            (name === namespaceName(node.destination.namespace) || inputs.mentions(pattern))
          );
        // A chart that is yet to be fetched is a likely home of CRDs if the changed apps wait for it.
        if (inputs.isPartial && lineageOf(node).some((each) => dependencies.has(each))) return true;
        return inputs.mentions(CRD) && inputs.mentions(pattern);
      });
    const candidates = unchanged.filter((node) => node.destination.cluster === cluster && mayMatter(node));
    await Promise.all(
      candidates.map(async (node) => {
        const objects = await objectsOf(await node.recipe.render(), node.declared);
        const { declared, used } = footprintOfObjects(
          Array.isArray(objects) ? objects.map(({ manifest }) => manifest) : [],
          node.destination.namespace,
        );
        if (wanted.some((each) => declared.has(each)) || dropped.some((each) => used.has(each))) needed.add(node);
      }),
    );
  }
  return Promise.all(unchanged.filter((node) => needed.has(node)).map(toApp));
}

/** What the changed apps name in `dependsOn`, at any remove. */
function dependenciesOf(changed: AppPair[], unchanged: AppNode[]): Set<AppNode> {
  const byKey = new Map(unchanged.map((node) => [appKey(node.id), node]));
  const namedBy = ({ id, declared }: Pick<AppNode, "id" | "declared">): AppNode[] =>
    listAt(declared.manifest, "spec.dependsOn").flatMap(
      (each) =>
        byKey.get(
          appKey({ ...id, name: scalarAt(each, "name"), namespace: scalarAt(each, "namespace") || id.namespace }),
        ) ?? [],
    );
  const found = new Set(
    changed.flatMap(({ id, before, after }) =>
      [before, after].flatMap((app) => (app ? namedBy({ id, declared: app.declared }) : [])),
    ),
  );
  for (const node of found) for (const further of namedBy(node)) found.add(further);
  return found;
}

function footprintOf(apps: (App | undefined)[]): Footprint {
  const each = apps.flatMap((app) => {
    const objects = app?.content.type === "objects" ? app.content.objects : [];
    return app
      ? [
          footprintOfObjects(
            objects.map(({ manifest }) => manifest),
            app.destination.namespace,
          ),
        ]
      : [];
  });
  return {
    declared: new Set(each.flatMap(({ declared }) => [...declared])),
    used: new Set(each.flatMap(({ used }) => [...used])),
  };
}

function footprintOfObjects(objects: Manifest[], namespace: string | undefined): Footprint {
  const [declared, used] = [new Set<string>(), new Set(namespace ? [namespaceName(namespace)] : [])];
  for (const object of objects) {
    if (groupKindOf(object) === "Namespace") declared.add(namespaceName(object.metadata.name));
    for (const kind of definedKinds(object)) declared.add(groupKindOf(kind));
    if (object.metadata.namespace) used.add(namespaceName(object.metadata.namespace));
    const isOfController = OF_CONTROLLERS.test(`${object.apiVersion} ${object.kind}`);
    if (isCustom(object) && groupOf(object.apiVersion) && !isOfController) used.add(groupKindOf(object));
  }
  return { declared, used };
}

function namespaceName(name = ""): string {
  return `Namespace/${name}`;
}

function isNamespace(name: string): boolean {
  return name.startsWith("Namespace/");
}

/** What the text of an app that declares it must hold: the namespace's name, or the kind's group. */
function patternFor(name: string): RegExp {
  const word = name.slice(name.indexOf(isNamespace(name) ? "/" : ".") + 1);
  return new RegExp(word.replace(/[^\w-]/g, "\\$&"));
}
