import pLimit from "p-limit";
import type { Cluster, Resource } from "../../cluster/cluster.ts";
import { textAt } from "../../object/json.ts";
import { managersOf, stackOf } from "../../object/managers.ts";
import { describe, keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import type { Path } from "../../object/path.ts";
import type { Schema } from "../../object/schema.ts";
import { hiddenIn, resolve, typeOf } from "../draft.ts";
import type { Holding, LeftOut } from "../holding.ts";

/** A tool's object, as the tool recorded it and as the cluster has it. */
export interface Found {
  holding: Holding;
  recorded: Manifest;
  secretPaths: Path[];
  resource?: Resource;
  schema?: Schema;
  live?: Manifest;
}

/** Looks each object up. With no cluster, only what the tool recorded as a manifest is found. */
export async function find(holdings: Holding[], cluster: Cluster | undefined) {
  const looked = await pLimit(16).map(holdings, (holding) => lookUp(holding, cluster));
  const isHere = (each: Found | LeftOut): each is Found =>
    "holding" in each &&
    each.live !== undefined &&
    (each.holding.uid ?? each.live.metadata.uid) === each.live.metadata.uid;
  const providersHere = new Set(looked.filter(isHere).map(({ holding }) => holding.provider));
  const seen = new Set<string>();

  function reasonToLeave({ holding, recorded, live }: Found): string | undefined {
    // One address may hold many objects, as a release does.
    const name = describe(refOf(recorded));
    const it = holding.address === name ? "it" : name;
    if (providersHere.size > 0 && !providersHere.has(holding.provider))
      return `${it} has a provider that manages another cluster`;
    const stack =
      live &&
      managersOf(live)
        .map(({ manager }) => stackOf(manager))
        .find(Boolean);
    if (stack) return `${it} belongs to the stack ${stack} already`;
    const key = keyOf(refOf(recorded));
    if (seen.has(key)) return `${it} has the name of an earlier resource, perhaps in another cluster`;
    seen.add(key);
    return undefined;
  }

  const found: Found[] = [];
  const leftOut: LeftOut[] = [];
  for (const each of looked) {
    const reason = "holding" in each ? reasonToLeave(each) : each.reason;
    if (reason) leftOut.push({ address: "holding" in each ? each.holding.address : each.address, reason });
    else if ("holding" in each) found.push(each);
  }
  return { found, leftOut };
}

async function lookUp(holding: Holding, cluster: Cluster | undefined): Promise<Found | LeftOut> {
  const { address, draft } = holding;
  const resolved = cluster && (await resolve(draft, cluster));
  if (resolved?.manifest.metadata.name && cluster) {
    const { manifest: recorded, resource, schema, secretPaths } = resolved;
    const live = await cluster.get({ resource, namespace: recorded.metadata.namespace, name: recorded.metadata.name });
    return { holding, recorded, secretPaths, resource, schema, live };
  }
  if (draft.type) return { address, reason: `the server has no kind for ${typeOf(draft)}` };
  const complete = ["apiVersion", "kind", "metadata.name"].every((path) => textAt(draft.content, path));
  if (!complete) return { address, reason: "the record does not give its kind and name" };
  return {
    holding,
    recorded: draft.content as Manifest,
    secretPaths: hiddenIn(draft.masked, draft.content, undefined),
  };
}
