import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { apply, destroy, plan } from "../../src/index.ts";
import { stringifyJson } from "../../src/object/json.ts";
import { freshNamespace, kubectl, sharedKubeconfig } from "../support/cluster.ts";
import { scratchFolder } from "../support/run.ts";

/** A stack in a namespace of its own, whose sources are the manifests given to each call. */
export async function newStack(shared = {}) {
  const namespace = shared.namespace ?? (await freshNamespace());
  const file = join(scratchFolder(), "stack.yaml");
  const base = { stack: "test", namespace, kubeconfig: sharedKubeconfig(), wait: false, ...shared };
  const write = (objects) => {
    writeFileSync(
      file,
      typeof objects === "string" ? objects : objects.map((object) => stringifyJson(object)).join("\n---\n"),
    );
    return file;
  };
  const run = (args, options) => kubectl(args, { namespace, ...options });
  return {
    namespace,
    write,
    plan: (objects, options) => plan({ ...base, sources: [write(objects)], ...options }),
    apply: (objects, options) => apply({ ...base, sources: [write(objects)], ...options }),
    destroy: (options) => destroy({ ...base, ...options }),
    kubectl: run,
    // As one list, since an older kubectl takes a file that starts with a brace for JSON to its end.
    create: (items, manager = "kubectl-create") =>
      run(["create", "--field-manager", manager, "-f", write([{ apiVersion: "v1", kind: "List", items }])]),
    patch: (name, patch, manager = "kubectl-patch") =>
      run(["patch", name, "--field-manager", manager, "-p", JSON.stringify(patch)]),
    get: async (name) =>
      JSON.parse((await run(["get", name, "-ojson", "--show-managed-fields", "--ignore-not-found"])) || "null"),
  };
}

/** `{ "Kind/name": action }` for all that is not unchanged. */
export const actions = ({ changes }) =>
  Object.fromEntries(
    changes.filter(({ action }) => action !== "unchanged").map(({ kind, name, action }) => [`${kind}/${name}`, action]),
  );

export const codes = (problems) => problems.map(({ code }) => code);

export const marked = (object, annotations) => ({
  ...object,
  metadata: {
    ...object.metadata,
    annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`leadline/${key}`, value])),
  },
});

export const configMap = (name, data = { mode: "calm" }, more = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data,
  ...more,
});

export const secret = (name, stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name }, stringData });

export const service = (name, selector, spec = {}) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name },
  spec: { selector, ports: [{ port: 80 }], ...spec },
});

export const claim = (name, mode = "ReadWriteOnce") => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name },
  spec: { accessModes: [mode], resources: { requests: { storage: "1Gi" } } },
});

export function deployment(
  name,
  { labels = { app: name }, selector = labels, container, pod, podAnnotations, ...spec } = {},
) {
  const template = {
    metadata: { labels, annotations: podAnnotations },
    spec: { containers: [{ name: "app", image: "app:1", ...container }], ...pod },
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { replicas: 0, selector: { matchLabels: selector }, template, ...spec },
  };
}

export function job(name, { image = "app:1", podAnnotations, ...spec } = {}) {
  const template = {
    metadata: { annotations: podAnnotations },
    spec: { restartPolicy: "Never", containers: [{ name: "app", image }] },
  };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { name }, spec: { template, ...spec } };
}
