/** Builders of Pulumi's formats, written from their definitions. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
export const MANAGER = "pulumi-kubernetes-0a1b2c3d";

export interface Inputs {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; annotations?: Record<string, string> };
  [field: string]: unknown;
}

export function secret(value?: unknown) {
  const content = value === undefined ? { ciphertext: "v1:c2VhbGVk" } : { plaintext: JSON.stringify(value) };
  return { "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", ...content };
}

export function resource(inputs: Inputs, more: object = {}, suffix = "") {
  const { apiVersion, kind, metadata } = inputs;
  const type = `kubernetes:${apiVersion.includes("/") ? "" : "core/"}${apiVersion}:${kind}${suffix}`;
  return {
    urn: `urn:pulumi:prod::Shop::app:index:Web$${type}::${metadata.name}`,
    type,
    custom: true,
    id: [metadata.namespace, metadata.name].filter(Boolean).join("/"),
    provider: "urn:pulumi:prod::Shop::pulumi:providers:kubernetes::main::1",
    inputs,
    outputs: { __fieldManager: MANAGER },
    ...more,
  };
}

export function step(op: string, before: Inputs | undefined, after: Inputs, more: object = {}) {
  const oldState = before && resource(before);
  const newState = resource(after, { id: undefined, outputs: undefined });
  return { op, urn: (oldState ?? newState).urn, oldState, newState, detailedDiff: null, ...more };
}

export const stackExport = (resources: object[]) => ({ version: 3, deployment: { resources } });

export function deployment(name: string, namespace: string, container: object = {}, app = "web"): Inputs {
  const template = {
    metadata: { labels: { app } },
    spec: { containers: [{ name: "app", image: "app:1", ...container }] },
  };
  const spec = { replicas: 0, selector: { matchLabels: { app } }, template };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name, namespace }, spec };
}
