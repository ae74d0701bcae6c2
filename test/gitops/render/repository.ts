/** Small git repositories for the tests of rendering. This needs no test runner. */
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JsonObject } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { toYaml } from "../../../src/source/yaml-writer.ts";

export const URL = "https://git.example.com/acme/deploy.git";
export const IN_CLUSTER = "https://kubernetes.default.svc";

export class Link {
  readonly target: string;
  constructor(target: string) {
    this.target = target;
  }
}

/** A mapping is written as YAML, and a list as several documents. `null` removes the file. */
export type Files = Record<string, string | Uint8Array | JsonObject | JsonObject[] | Link | null>;

export function write(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    rmSync(path, { force: true, recursive: true });
    if (content === null) continue;
    mkdirSync(dirname(path), { recursive: true });
    if (content instanceof Link) symlinkSync(content.target, path);
    else if (typeof content === "string" || content instanceof Uint8Array) writeFileSync(path, content);
    else
      writeFileSync(
        path,
        [content]
          .flat()
          .map((each) => toYaml(each))
          .join("---\n"),
      );
  }
}

export function git(folder: string, ...args: string[]): string {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  return execFileSync("git", [...identity, ...args], { cwd: folder, encoding: "utf8" }).trim();
}

/** Writes the files and commits them. */
export function commit(folder: string, files: Files): string {
  write(folder, files);
  git(folder, "add", "--all");
  git(folder, "commit", "--quiet", "--allow-empty", "--message=change");
  return git(folder, "rev-parse", "HEAD");
}

export function initRepository(folder: string, files: Files, url = URL): string {
  git(folder, "init", "--quiet", "--initial-branch=main");
  git(folder, "remote", "add", "origin", url);
  commit(folder, files);
  return folder;
}

export function object(
  apiVersion: string,
  kind: string,
  name: string,
  rest: JsonObject = {},
  namespace?: string,
): Manifest {
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }) }, ...rest };
}

export function configMap(name: string, data: JsonObject = {}, namespace?: string): Manifest {
  return object("v1", "ConfigMap", name, { data }, namespace);
}

export function deployment(name: string, image = "nginx:1"): Manifest {
  const template = { metadata: { labels: { app: name } }, spec: { containers: [{ name: "app", image }] } };
  return object("apps/v1", "Deployment", name, {
    spec: { replicas: 0, selector: { matchLabels: { app: name } }, template },
  });
}

/** A chart whose one ConfigMap holds all its values. */
export function chart(folder: string, metadata: JsonObject = {}, values: JsonObject = { level: "chart" }): Files {
  return {
    [`${folder}/Chart.yaml`]: { apiVersion: "v2", name: folder.replace(/.*\//, ""), version: "1.0.0", ...metadata },
    [`${folder}/values.yaml`]: values,
    [`${folder}/templates/config.yaml`]: `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
`,
  };
}

export function applicationSpec(source: JsonObject | JsonObject[], namespace = "default", repoURL = URL): JsonObject {
  const sources = Array.isArray(source)
    ? { sources: source.map((each) => ({ repoURL, ...each })) }
    : { source: { repoURL, ...source } };
  return { project: "default", ...sources, destination: { server: IN_CLUSTER, namespace } };
}

export function application(name: string, source: JsonObject | JsonObject[], namespace?: string): Manifest {
  return object("argoproj.io/v1alpha1", "Application", name, { spec: applicationSpec(source, namespace) }, "argocd");
}

export function applicationSet(name: string, spec: JsonObject): Manifest {
  return object("argoproj.io/v1alpha1", "ApplicationSet", name, { spec }, "argocd");
}

export function clusterSecret(name: string, server: string, labels: Record<string, string> = {}): Manifest {
  const metadata = {
    name: name.toLowerCase().replace("_", "-"),
    namespace: "argocd",
    labels: { "argocd.argoproj.io/secret-type": "cluster", ...labels },
  };
  return { apiVersion: "v1", kind: "Secret", metadata, stringData: { name, server, config: "{}" } };
}

export function kustomization(name: string, path: string, spec: JsonObject = {}): Manifest {
  const usual = { interval: "1h", prune: true, path, sourceRef: { kind: "GitRepository", name: "flux-system" } };
  return object(
    "kustomize.toolkit.fluxcd.io/v1",
    "Kustomization",
    name,
    { spec: { ...usual, ...spec } },
    "flux-system",
  );
}

export function fluxSource(kind: string, name: string, spec: JsonObject): Manifest {
  return object("source.toolkit.fluxcd.io/v1", kind, name, { spec }, "flux-system");
}

export function helmRelease(name: string, chartSpec: JsonObject, spec: JsonObject = {}): Manifest {
  const chart = { spec: { sourceRef: { kind: "GitRepository", name: "flux-system" }, ...chartSpec } };
  return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, { spec: { chart, ...spec } }, "flux-system");
}
