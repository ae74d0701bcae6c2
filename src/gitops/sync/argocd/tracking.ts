/** How Argo CD marks an object as an Application's, and finds it again. */
import { isCrd } from "../../../kinds/custom-resource.ts";
import { own } from "../../../object/json.ts";
import { groupOf, type Manifest } from "../../../object/manifest.ts";
import { withValue } from "../../../object/path.ts";
import type { Application } from "./settings.ts";

export const TRACKING_ID = "argocd.argoproj.io/tracking-id";

function methodOf({ settings }: Application): { byAnnotation: boolean; label?: string } {
  const method = own(settings, "application.resourceTrackingMethod");
  const key = own(settings, "application.instanceLabelKey");
  const label = typeof key === "string" && key ? key : "app.kubernetes.io/instance";
  return {
    byAnnotation: method !== "label",
    label: method === "label" || method === "annotation+label" ? label : undefined,
  };
}

function placeOf({ apiVersion, kind, metadata }: Manifest, namespace = ""): string {
  return `${groupOf(apiVersion)}/${kind}:${metadata.namespace ?? namespace}/${metadata.name}`;
}

/** A CRD gets no mark, and so is never pruned. */
export function withTracking(app: Application, manifest: Manifest): Manifest {
  if (isCrd(manifest)) return manifest;
  const { byAnnotation, label } = methodOf(app);
  const labelled = label ? withValue(manifest, ["metadata", "labels", label], app.instance.slice(0, 63)) : manifest;
  const id = `${app.instance}:${placeOf(manifest, app.namespace)}`;
  return byAnnotation ? withValue(labelled, ["metadata", "annotations", TRACKING_ID], id) : labelled;
}

/** The Application that a live object belongs to. A mark that was copied from another object does not count. */
export function ownerOf(app: Application, live: Manifest): string | undefined {
  const { byAnnotation, label = "" } = methodOf(app);
  if (!byAnnotation) return live.metadata.labels?.[label];
  const [, instance, kind, namespace, name] =
    /^([^:]*):([^:]*):([^/]*)\/(.*)$/.exec(live.metadata.annotations?.[TRACKING_ID] ?? "") ?? [];
  return `${kind}:${namespace}/${name}` === placeOf(live, namespace) ? instance : undefined;
}

export function isTracked(app: Application, live: Manifest): boolean {
  return !live.metadata.ownerReferences?.length && isNamedBy(app, ownerOf(app, live));
}

export function isNamedBy({ instance, manifest: { metadata } }: Application, owner: string | undefined): boolean {
  return owner === instance || owner === `${metadata.namespace}_${metadata.name}`;
}
