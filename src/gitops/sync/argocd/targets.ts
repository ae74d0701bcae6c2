/** What an Application has Argo CD write. */
import { namespaceRef } from "../../../kinds/namespace.ts";
import { dig, isObject } from "../../../object/json.ts";
import type { Manifest } from "../../../object/manifest.ts";
import type { App } from "../../app.ts";
import type { Destination } from "../destination/destination.ts";
import { prepareTargets } from "../destination/stand-ins.ts";
import { type Target, toTarget, withManifest } from "../destination/target.ts";
import { objectsOf } from "../strategy.ts";
import { isHook, isSkipped, phasesOf } from "./hooks.ts";
import { type Application, SYNC_OPTIONS } from "./settings.ts";
import { withTracking } from "./tracking.ts";

export const NAMESPACE_METADATA = "spec.syncPolicy.managedNamespaceMetadata";

export async function targetsOf(source: App, app: Application, destination: Destination): Promise<Target[]> {
  const createsNamespace = app.options.includes("CreateNamespace=true");
  const targets = await prepareTargets(destination, objectsOf(source), { namespace: app.namespace, createsNamespace });
  return targets.map((target) => withManifest(target, withTracking(app, target.manifest)));
}

export function isWritten({ manifest }: Target): boolean {
  return isHook(manifest) ? phasesOf(manifest).length > 0 : !isSkipped(manifest);
}

/** What `CreateNamespace=true` writes. It is not tracked. */
export async function namespaceToWrite(
  app: Application,
  targets: Target[],
  destination: Destination,
): Promise<Target | undefined> {
  if (!app.namespace || !app.options.includes("CreateNamespace=true")) return undefined;
  const { name, ...type } = namespaceRef(app.namespace);
  const plain = toTarget({ manifest: { ...type, metadata: { name } } });
  const managed = dig(app.manifest, NAMESPACE_METADATA);
  if (targets.some(({ key }) => key === plain.key)) return undefined;
  if (!isObject(managed)) return (await destination.get(plain.ref)) ? undefined : plain;
  const annotations = {
    ...(isObject(managed.annotations) && managed.annotations),
    [SYNC_OPTIONS]: "ServerSideApply=true",
  };
  return withManifest(plain, { ...type, metadata: { name, labels: managed.labels, annotations } } as Manifest);
}
