/** Small builders for what the real node runs. */
import type { JsonObject } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";

export type Labels = Record<string, string>;

export interface Pods {
  /** Merged into the one container, which serves HTTP on 8080 unless it is given a `script`. */
  container?: JsonObject;
  script?: string;
  /** Merged into the pod's spec. */
  pod?: JsonObject;
  /** Merged into the workload's spec. */
  spec?: JsonObject;
  labels?: Labels;
  selector?: Labels;
}

export const IMAGE = "localhost/web:v1";
export const SERVE = 'trap "exit 0" TERM; hostname > /www/index.html; httpd -f -p 8080 -h /www & wait';
export const httpProbe = (path: string, more: JsonObject = {}): JsonObject => ({
  httpGet: { path, port: 8080 },
  ...more,
});

export function object(apiVersion: string, kind: string, name: string, body: JsonObject): Manifest {
  return { apiVersion, kind, metadata: { name }, ...body };
}

function podSpec({ container, script, pod }: Pods): JsonObject {
  const command = script ? { command: ["sh", "-c", script] } : {};
  return { containers: [{ name: "app", image: IMAGE, ...command, ...container }], ...pod };
}

function workload(kind: string, pods: Pods): Manifest {
  const { labels = { app: "web" }, selector = labels, spec } = pods;
  const template = { metadata: { labels }, spec: podSpec(pods) };
  return object("apps/v1", kind, "web", { spec: { selector: { matchLabels: selector }, template, ...spec } });
}

export const deployment = (pods: Pods = {}): Manifest => workload("Deployment", pods);
export const statefulSet = (pods: Pods = {}): Manifest => workload("StatefulSet", pods);
export const daemonSet = (pods: Pods = {}): Manifest => workload("DaemonSet", pods);
export const pod = (pods: Pods = {}): Manifest => object("v1", "Pod", "web", { spec: podSpec(pods) });

export function job(pods: Pods): Manifest {
  const template = { spec: { restartPolicy: "Never", ...podSpec(pods) } };
  return object("batch/v1", "Job", "migrate", { spec: { template, ...pods.spec } });
}

export const configMap = (data: Labels): Manifest => object("v1", "ConfigMap", "settings", { data });
export const quota = (hard: Labels): Manifest => object("v1", "ResourceQuota", "small", { spec: { hard } });
export const service = (selector: Labels): Manifest =>
  object("v1", "Service", "web", { spec: { selector, ports: [{ port: 80, targetPort: 8080 }] } });
