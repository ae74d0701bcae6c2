import { equal, type Json, listAt, own, textAt } from "../object/json.ts";
import { groupKindOf, type Manifest } from "../object/manifest.ts";
import type { Path } from "../object/path.ts";
import type { Kind, ResourceName } from "./kind.ts";
import { containersOf, inheritedLabels, TEMPLATE, withPods } from "./pod-template.ts";

export const PODS: ResourceName = { apiVersion: "v1", kind: "Pod", plural: "pods" };

export const REPLICA_SETS: ResourceName = { apiVersion: "apps/v1", kind: "ReplicaSet", plural: "replicasets" };

const images = (object: Json): Json[] =>
  containersOf(own(object, "spec")).map((container) => own(container, "image") ?? null);

export const pod: Kind = {
  ...withPods([]),

  derived(object) {
    // Admission mounts the account's token under a name that is new each time.
    const isToken = (entry: Json): boolean => textAt(entry, "name")?.startsWith("kube-api-access-") ?? false;
    const volumes = listAt(object, "spec.volumes").filter(isToken);
    const mounts = ["initContainers", "containers"].flatMap((list) =>
      listAt(object.spec, list).flatMap((container) =>
        listAt(container, "volumeMounts")
          .filter(isToken)
          .map(
            (mount): Path => [
              "spec",
              list,
              { name: own(container, "name") },
              "volumeMounts",
              { mountPath: own(mount, "mountPath") },
            ],
          ),
      ),
    );
    return [
      ["spec", "serviceAccount"],
      ["spec", "nodeName"],
      ...volumes.map((volume) => ["spec", "volumes", { name: own(volume, "name") }]),
      ...mounts,
    ];
  },

  rollout: (live, next) => (equal(images(live), images(next)) ? undefined : { pods: 1 }),

  replace: () => ({ impact: "downtime", reason: "the pod stops before its replacement starts" }),

  dataLoss: (live) =>
    listAt(live, "spec.volumes").some((volume) => own(volume, "ephemeral"))
      ? "the claims of its ephemeral volumes go with it"
      : undefined,
};

/** Whether an object is a Pod that has not ended. It may be ready, and yet still at work that it is meant to finish. */
export function isActivePod(object: Manifest): boolean {
  return groupKindOf(object) === "Pod" && !["Succeeded", "Failed"].includes(textAt(object, "status.phase") ?? "");
}

/** Whether it is a Pod that is not restarted for ever, and so may give back its share of a quota by itself. */
export function mayEnd(object: Manifest | undefined): boolean {
  return object !== undefined && isActivePod(object) && (textAt(object, "spec.restartPolicy") ?? "Always") !== "Always";
}

const pods = withPods(TEMPLATE);

/** It does not touch its running pods when its template changes. */
export const replicaSet: Kind = {
  ...pods,
  replace: () => ({ impact: "downtime", reason: "its pods stop before their replacements start" }),
};

export const replicationController: Kind = {
  ...replicaSet,
  defaults: (live) => [...inheritedLabels(live), ...pods.defaults(live)],
};
