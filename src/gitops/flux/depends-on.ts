/** What a Kustomization or a HelmRelease waits for, and whether that wait can end. */
import { type Declared, placeOf } from "../../object/declaration.ts";
import { listAt, textAt } from "../../object/json.ts";
import { type AppId, appKey } from "../app.ts";
import { type Failure, invalid, toFailure, unknown } from "../failure.ts";

type Apps = ReadonlyMap<string, { id: AppId; declared: Declared }>;

/** The apps that a Flux app names in `dependsOn`. */
export function dependenciesOf(app: AppId, { manifest }: Declared): AppId[] {
  return listAt(manifest, "spec.dependsOn").map((one) => ({
    kind: textAt(one, "kind") === "HelmRelease" ? "HelmRelease" : app.kind,
    namespace: textAt(one, "namespace") || app.namespace,
    name: textAt(one, "name") ?? "",
    cluster: app.cluster,
  }));
}

/** Why Flux may never apply an app of the proposal. What BASE declares or waits for is taken to be in the cluster. */
export function whyNeverReady(key: string, base: Apps, proposal: Apps): Failure | undefined {
  const app = proposal.get(key);
  if (!app) return undefined;
  const named = (apps: Apps, each: string): AppId[] => {
    const found = apps.get(each);
    return found ? dependenciesOf(found.id, found.declared) : [];
  };
  const place = placeOf(app.declared.origin);

  const awaited = new Set(named(proposal, key).map(appKey));
  for (const each of awaited) for (const further of named(proposal, each)) awaited.add(appKey(further));
  if (awaited.has(key)) {
    const message = "Its dependsOn leads back to itself, so Flux never applies it. Take one of the dependencies out.";
    return toFailure(invalid("dependency-not-ready", message), place);
  }

  const isAwaitedAtBase = (id: AppId): boolean =>
    [...base.keys()].some((each) => named(base, each).some((other) => appKey(other) === appKey(id)));
  // A bootstrap makes `flux-system`, and may keep it out of git.
  const missing = named(proposal, key).find(
    (id) => !proposal.has(appKey(id)) && !base.has(appKey(id)) && id.name !== "flux-system" && !isAwaitedAtBase(id),
  );
  if (!missing) return undefined;
  const message = `It depends on the ${missing.kind} ${missing.namespace}/${missing.name}, which no app here declares, and Flux applies nothing until that is ready. Correct the name, or name a root that declares it.`;
  return toFailure(unknown("not-declared", message), place);
}
