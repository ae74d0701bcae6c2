/** The objects that generated apps are made of, and the edits that a pull request may make to each. */
import type { Json, JsonObject } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { parsePath, withValue } from "../../../src/object/path.ts";

/** Paths, and the value that each gets. `undefined` drops the field. */
export type Edit = Record<string, Json | undefined>;

export interface Sample {
  manifest: Manifest;
  edits: Record<string, Edit>;
}

export function edited(manifest: Manifest, edit: Edit): Manifest {
  return Object.entries(edit).reduce((rest, [path, value]) => withValue(rest, parsePath(path), value), manifest);
}

function sample(apiVersion: string, kind: string, name: string, fields: JsonObject, edits: Sample["edits"]): Sample {
  const manifest = { apiVersion, kind, metadata: { name, labels: { team: "a", tier: "b" } }, ...fields };
  const common = {
    "label changed": { "metadata.labels.team": "c" },
    "label dropped": { "metadata.labels.tier": undefined },
  };
  return { manifest, edits: { ...common, ...edits } };
}

const CONTAINER = "spec.template.spec.containers[0]";
const pods = (app: string, spec: JsonObject = {}, container: JsonObject = {}) => ({
  metadata: { labels: { app } },
  spec: { containers: [{ name: "main", image: "example.com/app:1", ...container }], ...spec },
});
const [A, B] = [
  { name: "A", value: "1" },
  { name: "B", value: "2" },
];
const ROLE = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view" };
const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "2Gi" } } };

export const DEPLOYMENT = sample(
  "apps/v1",
  "Deployment",
  "web",
  {
    spec: {
      replicas: 0,
      revisionHistoryLimit: 1,
      selector: { matchLabels: { app: "web" } },
      template: pods(
        "web",
        { volumes: [{ name: "data", emptyDir: {} }] },
        {
          env: [A, B],
          ports: [{ containerPort: 80 }],
          resources: { requests: { cpu: "500m" } },
          readinessProbe: { httpGet: { port: 80 } },
        },
      ),
    },
  },
  {
    image: { [`${CONTAINER}.image`]: "example.com/app:2" },
    scaled: { "spec.replicas": 1 },
    "replicas dropped": { "spec.replicas": undefined },
    selector: { "spec.selector.matchLabels.app": "shop", "spec.template.metadata.labels.app": "shop" },
    "env inserted": { [`${CONTAINER}.env`]: [A, { name: "C", value: "3" }, B] },
    "env reordered": { [`${CONTAINER}.env`]: [B, A] },
    "env dropped": { [`${CONTAINER}.env`]: [B] },
    "env by reference": {
      [`${CONTAINER}.env[0]`]: { name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    },
    "container renamed": { [`${CONTAINER}.name`]: "app" },
    "port renumbered": { [`${CONTAINER}.ports[0].containerPort`]: 8080 },
    "probe switched": { [`${CONTAINER}.readinessProbe`]: { tcpSocket: { port: 80 } } },
    "volume switched": { "spec.template.spec.volumes[0]": { name: "data", configMap: { name: "x", optional: true } } },
    recreate: { "spec.strategy": { type: "Recreate" } },
    respelled: { [`${CONTAINER}.resources.requests.cpu`]: "0.5" },
    invalid: { "spec.replicas": -1 },
    "wrong type": { "spec.revisionHistoryLimit": "two" },
    "unknown field": { "spec.replicass": 2, [`${CONTAINER}.image`]: "example.com/app:3" },
    "removed API": { apiVersion: "apps/v1beta2" },
  },
);

export const JOB = sample(
  "batch/v1",
  "Job",
  "migrate",
  { spec: { template: pods("migrate", { restartPolicy: "Never" }) } },
  {
    image: { [`${CONTAINER}.image`]: "example.com/app:2" },
    invalid: { "spec.template.spec.restartPolicy": "Always" },
  },
);

export const CONFIG_MAP = sample(
  "v1",
  "ConfigMap",
  "settings",
  { data: { a: "1", b: "2" } },
  {
    value: { "data.a": "3" },
    "key dropped": { "data.b": undefined },
    "null value": { "data.b": null },
    invalid: { 'data["no good"]': "1" },
    renamed: { "metadata.name": "other" },
  },
);

export const SAMPLES: Sample[] = [
  DEPLOYMENT,
  DEPLOYMENT,
  JOB,
  CONFIG_MAP,
  sample("v1", "ConfigMap", "frozen", { immutable: true, data: { a: "1" } }, { value: { "data.a": "2" } }),
  sample(
    "v1",
    "Secret",
    "login",
    { stringData: { user: "someone", password: "Tr0ub4dor-three" } },
    {
      value: { "stringData.password": "c0rrect-Horse-9" },
      "key dropped": { "stringData.user": undefined, "metadata.labels.team": "d" },
      type: { type: "kubernetes.io/basic-auth" },
    },
  ),
  sample(
    "v1",
    "Service",
    "web",
    { spec: { selector: { app: "web" }, ports: [{ name: "http", port: 80 }] } },
    {
      selector: { "spec.selector.app": "shop" },
      "port renumbered": { "spec.ports[0].port": 8080 },
      "port added": { "spec.ports[1]": { name: "admin", port: 81 } },
      headless: { "spec.clusterIP": "None" },
      type: { "spec.type": "NodePort" },
      invalid: { "spec.ports[0].port": 70000 },
    },
  ),
  sample(
    "v1",
    "PersistentVolumeClaim",
    "data",
    { spec: claim },
    {
      grown: { "spec.resources.requests.storage": "3Gi" },
      shrunk: { "spec.resources.requests.storage": "1Gi" },
      mode: { "spec.accessModes": ["ReadWriteMany"] },
    },
  ),
  sample(
    "apps/v1",
    "StatefulSet",
    "db",
    {
      spec: {
        replicas: 0,
        serviceName: "db",
        selector: { matchLabels: { app: "db" } },
        template: pods("db"),
        volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
      },
    },
    {
      image: { [`${CONTAINER}.image`]: "example.com/app:2" },
      "claim template": { "spec.volumeClaimTemplates[0].spec.resources.requests.storage": "3Gi" },
    },
  ),
  sample(
    `${ROLE.apiGroup}/v1`,
    "RoleBinding",
    "readers",
    { roleRef: ROLE, subjects: [{ kind: "ServiceAccount", name: "a" }] },
    {
      role: { "roleRef.name": "edit" },
      subjects: { "subjects[0].name": "b" },
    },
  ),
  sample(
    "example.com/v1",
    "Widget",
    "gear",
    { spec: { size: 1, parts: ["a", "b"], shape: "round" } },
    {
      value: { "spec.size": 2 },
      "list changed": { "spec.parts": ["b"] },
      "field dropped": { "spec.parts": undefined },
      immutable: { "spec.shape": "square" },
      invalid: { "spec.size": 11 },
    },
  ),
];

export function definitionOf(kind: string, group: string): Manifest {
  const properties = {
    size: { type: "integer", maximum: 10 },
    parts: { type: "array", items: { type: "string" } },
    shape: { type: "string", "x-kubernetes-validations": [{ rule: "self == oldSelf" }] },
  };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } };
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  };
}
