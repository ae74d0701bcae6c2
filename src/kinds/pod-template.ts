import { dig, entries, equal, type Json, listAt, numberAt, own, textAt } from "../object/json.ts";
import { keptIn } from "../object/lazy.ts";
import type { Manifest } from "../object/manifest.ts";
import { type Path, valueAt, withValue } from "../object/path.ts";
import type { Kind, Need, Replacement, Rollout } from "./kind.ts";

export const TEMPLATE: Path = ["spec", "template"];

/** What every kind that makes pods has in common. */
export function withPods(template: Path): Kind & Required<Pick<Kind, "normalize" | "derived" | "defaults">> {
  const spec = [...template, "spec"];
  const needs = new WeakMap<Manifest, Need[]>();
  return {
    podTemplate: template,
    // The older spelling counts only while the newer one is empty, which it never is on a live object.
    normalize(manifest) {
      const [older, newer] = ["serviceAccount", "serviceAccountName"].map((key) =>
        textAt(valueAt(manifest, spec), key),
      );
      return older && !newer ? withValue(manifest, [...spec, "serviceAccountName"], older) : manifest;
    },
    // Left behind, the older spelling would fill the newer one in again.
    outdated: (_live, _manifest, drops) =>
      drops([...spec, "serviceAccountName"]) ? [[...spec, "serviceAccount"]] : [],
    needs: (object) =>
      keptIn(needs, object, () => needsOf(valueAt(object, spec), object.metadata.namespace, template.length === 0)),
    derived: () => [
      [...spec, "serviceAccount"],
      [...template, "metadata", "creationTimestamp"],
    ],
    defaults: (live) => defaultPullPolicies(live, spec),
  };
}

/** The labels that a Job or a ReplicationController with none of its own has taken from its pod template. */
export function inheritedLabels(live: Manifest): Path[] {
  const labels = entries(dig(live, "spec.template.metadata.labels"));
  // It takes all or none, though someone may since have changed a value.
  if (labels.some(([key]) => own(live.metadata.labels, key) === undefined)) return [];
  return labels.flatMap(([key, value]) =>
    own(live.metadata.labels, key) === value ? [["metadata", "labels", key]] : [],
  );
}

export function containersOf(spec: Json | undefined): Json[] {
  return [...listAt(spec, "initContainers"), ...listAt(spec, "containers")];
}

/** A rollout of all replicas, when the pod template changes. */
export function templateRollout(live: Manifest, next: Manifest, note?: string): Rollout | undefined {
  if (equal(valueAt(live, TEMPLATE), valueAt(next, TEMPLATE))) return undefined;
  return { pods: numberAt(live, "status.desiredNumberScheduled") ?? numberAt(live, "spec.replicas"), note };
}

/** The replace of a workload whose old and new pods cannot run side by side. */
export function withoutOverlap(live: Manifest, obstacle: string): Replacement {
  return {
    impact: "downtime",
    reason: `its old pods must stop before the new ones start, since ${obstacle}`,
    stopsFirst: (numberAt(live, "status.replicas") ?? 0) > 0,
  };
}

export function onDeleteNote(next: Manifest): string | undefined {
  return textAt(next, "spec.updateStrategy.type") === "OnDelete"
    ? "Its update strategy is OnDelete: each pod changes only when someone deletes it."
    : undefined;
}

function defaultPullPolicies(live: Manifest, spec: Path): Path[] {
  return ["initContainers", "containers"].flatMap((list) =>
    listAt(valueAt(live, spec), list).flatMap((container) => {
      const pinned = /:(?!latest(@|$))[^/]+$/.test(textAt(container, "image") ?? "");
      const isDefault = textAt(container, "imagePullPolicy") === (pinned ? "IfNotPresent" : "Always");
      return isDefault ? [[...spec, list, { name: own(container, "name") }, "imagePullPolicy"]] : [];
    }),
  );
}

/** Admission looks up a bare Pod's account and classes; a template's are looked up only when pods are made from it. */
function needsOf(spec: Json | undefined, namespace: string | undefined, admitted: boolean): Need[] {
  const needs: Need[] = [];
  const add = (kind: string, source: Json | undefined, key: string, more?: Partial<Need>): void => {
    const name = textAt(source, key);
    if (name)
      needs.push({ apiVersion: "v1", kind, namespace, name, optional: own(source, "optional") === true, ...more });
  };
  const checked = (...keys: string[]): Partial<Need> =>
    admitted ? { checkedAt: keys.map((key) => ["spec", key]) } : {};
  const config = { config: true };

  const account = textAt(spec, "serviceAccountName") || textAt(spec, "serviceAccount") || "default";
  add("ServiceAccount", { account }, "account", checked("serviceAccountName", "serviceAccount"));
  const global = { namespace: undefined };
  add("PriorityClass", spec, "priorityClassName", {
    ...global,
    apiVersion: "scheduling.k8s.io/v1",
    ...checked("priorityClassName", "priority"),
  });
  add("RuntimeClass", spec, "runtimeClassName", {
    ...global,
    apiVersion: "node.k8s.io/v1",
    ...checked("runtimeClassName"),
  });
  for (const secret of listAt(spec, "imagePullSecrets")) add("Secret", secret, "name");
  for (const volume of listAt(spec, "volumes")) {
    add("PersistentVolumeClaim", own(volume, "persistentVolumeClaim"), "claimName");
    add("Secret", own(volume, "secret"), "secretName", config);
    for (const source of [volume, ...listAt(volume, "projected.sources")]) {
      add("ConfigMap", own(source, "configMap"), "name", config);
      add("Secret", own(source, "secret"), "name", config);
    }
  }
  for (const container of containersOf(spec)) {
    for (const source of listAt(container, "envFrom")) {
      add("ConfigMap", own(source, "configMapRef"), "name", config);
      add("Secret", own(source, "secretRef"), "name", config);
    }
    for (const variable of listAt(container, "env")) {
      add("ConfigMap", dig(variable, "valueFrom.configMapKeyRef"), "name", config);
      add("Secret", dig(variable, "valueFrom.secretKeyRef"), "name", config);
    }
  }
  return needs;
}
