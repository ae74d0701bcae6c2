/** Terraform changes that only a rehearsal is asked about. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isAtLeast } from "../support/cluster.ts";
import { fixture } from "./tofu.ts";

export interface Plan {
  resource_changes: { name: string }[];
  configuration: { root_module: object };
}

interface Recorded {
  truth: { terraform: string; server: string };
  plan: Plan;
}

/** Plans that OpenTofu made, each with what a real API server needed for the same change. */
export const recorded = readdirSync(fixture("plans")).map((file) => ({
  name: file.replace(".json", ""),
  ...(JSON.parse(readFileSync(join(fixture("plans"), file), "utf8")) as Recorded),
}));

function change(type: string, name: string, actions: string[], before: object | null, after: object) {
  return { address: `${type}.${name}`, mode: "managed", type, name, change: { actions, before, after } };
}

function claim(name: string, storage: string, storage_class_name: string) {
  const resources = [{ requests: { storage } }];
  const spec = [{ access_modes: ["ReadWriteOnce"], resources, storage_class_name, volume_name: `volume-${name}` }];
  return { metadata: [{ name, namespace: "shop" }], spec };
}

const grown = (name: string, from: string, to: string) =>
  change("kubernetes_persistent_volume_claim_v1", name, ["update"], claim(name, from, name), claim(name, to, name));
const manifest = (name: string, actions: string[], before: object, after = before) =>
  change("kubernetes_manifest", name, actions, { manifest: before }, { manifest: after });

const rigid = { metadata: [{ name: "rigid" }], storage_provisioner: "example.com/disk", allow_volume_expansion: false };
const size = { type: "string", "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "is set for good" }] };
const openAPIV3Schema = { type: "object", properties: { spec: { type: "object", properties: { size } } } };
const definition = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "disks.example.com" },
  spec: {
    group: "example.com",
    scope: "Namespaced",
    names: { kind: "Disk", plural: "disks" },
    versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }],
  },
};
const custom = (kind: string, size: string) => ({
  apiVersion: "example.com/v1",
  kind,
  metadata: { name: "a", namespace: "shop" },
  spec: { size },
});
const dns = (port: string) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "dns", namespace: "shop" },
  spec: { clusterIP: "172.20.0.10", ports: [{ port }] },
});

const fresh = (type: string, metadata: object) => change(type, "fresh", ["create"], null, { metadata: [metadata] });
const labelled = (a: string) => ({ metadata: [{ name: "labelled", labels: { a } }] });
const labels = (a: string) => ({
  api_version: "v1",
  kind: "ConfigMap",
  metadata: [{ name: "labelled" }],
  labels: { a },
  field_manager: "Terraform",
});
const exposed = (...port: object[]) => ({ metadata: [{ name: "inserted" }], spec: [{ type: "NodePort", port }] });

export const CASES = [
  [grown("elastic", "1Gi", "2Gi"), "update > update"],
  [grown("shrunk", "2Gi", "1Gi"), "update > replace: refused-update"],
  [grown("rigid", "1Gi", "2Gi"), "update > unknown: refused"],
  [manifest("disk", ["update"], custom("Disk", "s"), custom("Disk", "m")), "update > replace: refused-update"],
  [manifest("tape", ["update"], custom("Tape", "s"), custom("Tape", "m")), "update > unknown"],
  // A sandbox takes on another cluster's address range through a ServiceCIDR.
  [manifest("dns", ["update"], dns("53"), dns("54")), isAtLeast("1.33") ? "update > update" : "update > unknown"],
  [fresh("kubernetes_namespace_v1", { name: "new" }), "create > create"],
  [fresh("kubernetes_config_map_v1", { name: "a", namespace: "new" }), "create > create"],
  [fresh("kubernetes_secret_v1", { name: "Bad_Name", namespace: "new" }), "create > create: refused"],
  [
    change(
      "kubernetes_service_v1",
      "inserted",
      ["update"],
      exposed({ name: "a", port: 1, node_port: 30001 }),
      exposed({ name: "new", port: 9, node_port: 30001 }, { name: "a", port: 1 }),
    ),
    "update > update",
  ],
  // The state of the whole object also holds what a patch put there, which makes it no owner of that.
  [
    change("kubernetes_config_map_v1", "labelled", ["update"], labelled("1"), { ...labelled("1"), data: { a: "b" } }),
    "update > update",
  ],
  [change("kubernetes_labels", "labelled", ["update"], labels("1"), labels("2")), "update > update"],
] as const;

/** The recorded plans, each as a module, then `CASES`, then the plan's own changes. */
export function withOtherCases(base: Plan) {
  const modules = recorded.map(({ name, plan }) => [name, { module: plan.configuration.root_module }]);
  return {
    ...base,
    resource_changes: [
      ...recorded.map(({ name, plan }) => ({
        ...plan.resource_changes[0],
        address: name,
        module_address: `module.${name}["a.b"]`,
      })),
      ...CASES.map(([resource]) => resource),
      change("kubernetes_storage_class_v1", "rigid", ["no-op"], rigid, rigid),
      manifest("definition", ["no-op"], definition),
      ...base.resource_changes,
    ],
    configuration: { root_module: { ...base.configuration.root_module, module_calls: Object.fromEntries(modules) } },
  };
}
