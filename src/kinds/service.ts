import { equal, type Json, listAt, own, textAt } from "../object/json.ts";
import { type Path, valueAt, without } from "../object/path.ts";
import type { Kind, ResourceName } from "./kind.ts";

export const SERVICES: ResourceName = { apiVersion: "v1", kind: "Service", plural: "services" };

export const CLUSTER_IP = ["spec", "clusterIP"];
export const CLUSTER_IPS = ["spec", "clusterIPs"];

export function nodePortPaths(object: Json): Path[] {
  const named = (port: Json) => ({
    port: own(port, "port"),
    ...(own(port, "protocol") !== undefined && { protocol: own(port, "protocol") }),
  });
  return [
    ...listAt(object, "spec.ports").map((port) => ["spec", "ports", named(port), "nodePort"]),
    ["spec", "healthCheckNodePort"],
  ];
}

export const service: Kind = {
  // An empty address, an empty list of them and port 0 all ask for one to be allocated, as leaving them out does.
  normalize: (manifest) =>
    without(
      manifest,
      [CLUSTER_IP, CLUSTER_IPS, ...nodePortPaths(manifest)].filter((path) =>
        ["", [], 0].some((empty) => equal(valueAt(manifest, path), empty)),
      ),
    ),

  allocated: (object) => [
    ...(textAt(object, "spec.clusterIP") === "None" ? [] : [CLUSTER_IP, CLUSTER_IPS]),
    ...nodePortPaths(object),
  ],
  derived: () => [CLUSTER_IPS],
  // An allocated address is kept. `None` is never a default, though the server puts it back with no owner.
  rederived: [CLUSTER_IP],

  replace: () => ({
    impact: "downtime",
    reason: "it takes no traffic until it is created again, and its address may change",
  }),
};

export const endpoints: Kind = {
  // A controller deletes them with the Service of their name, even one that selects no pods.
  needs: ({ metadata: { namespace, name } }) => [{ apiVersion: "v1", kind: "Service", namespace, name, vital: true }],
};
