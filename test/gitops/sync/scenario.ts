/** A repository in two states, and what the built command says of the step between them. */
import { join } from "node:path";
import type { AppResult, GitopsDiff } from "../../../src/gitops/sync/result.ts";
import type { JsonObject } from "../../../src/object/json.ts";
import type { Manifest, ObjectRef } from "../../../src/object/manifest.ts";
import { toYaml } from "../../../src/source/yaml-writer.ts";
import { leadline } from "../../support/cli.ts";
import { type Result, scratchFolder } from "../../support/run.ts";
import { createRepository } from "../argocd/repository.ts";

export const URL = "https://git.example.com/platform.git";

export type Files = Record<string, string | (Manifest | false)[]>;

export interface Answer extends Result {
  diff: GitopsDiff;
  app(name: string): AppResult;
  /** An app's outcome, and then each change as `action Kind/name`, with its impact if it has one. */
  told(name: string): string[];
}

/** `filesOf` is asked for BASE, and then for the proposal. */
export function checkoutOf(filesOf: (isProposal: boolean) => Files): string {
  const repository = createRepository(join(scratchFolder(), "repository"), URL);
  const text = (objects: (Manifest | false)[]) => objects.map((one) => (one ? `---\n${toYaml(one)}` : "")).join("");
  for (const files of [filesOf(false), filesOf(true)])
    repository.commit(
      Object.fromEntries(
        Object.entries(files).map(([path, value]) => [path, typeof value === "string" ? value : text(value)]),
      ),
    );
  return repository.folder;
}

export async function gitopsDiff(cwd: string, args: string[] = [], env?: NodeJS.ProcessEnv): Promise<Answer> {
  const result = await leadline(["gitops", "diff", "HEAD~1", "--json", "--offline", ...args], {
    cwd,
    env,
    timeout: 280_000,
  });
  if (!result.stdout) throw new Error(result.stderr);
  const diff = JSON.parse(result.stdout) as GitopsDiff;
  const app = (name: string): AppResult => {
    const found = diff.apps.find((one) => one.name === name);
    if (!found) throw new Error(`There is no app ${name} in ${result.stdout}`);
    return found;
  };
  const told = (name: string): string[] => [
    app(name).outcome,
    ...app(name).changes.map((one) => `${one.action} ${nameOf(one)}${one.impact === "none" ? "" : ` ${one.impact}`}`),
  ];
  return { ...result, diff, app, told };
}

export const nameOf = ({ kind, name }: ObjectRef): string => `${kind}/${name}`;

export function object(type: string, name: string, fields: JsonObject = {}, metadata: JsonObject = {}): Manifest {
  const [kind = "", apiVersion = "v1"] = type.split(" ");
  return { apiVersion, kind, metadata: { name, ...metadata }, ...fields };
}

export const config = (name: string, value = "1", metadata: JsonObject = {}) =>
  object("ConfigMap", name, { data: { value } }, metadata);

export const claim = (name: string, metadata: JsonObject = {}) =>
  object(
    "PersistentVolumeClaim",
    name,
    { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } },
    metadata,
  );

export const service = (app: string) =>
  object("Service", "web", { spec: { selector: { app }, ports: [{ port: 80 }] } });

export function deployment(app: string, spec: JsonObject = {}, metadata: JsonObject = {}): Manifest {
  const template = {
    metadata: { labels: { app } },
    spec: { containers: [{ name: "app", image: "example.com/app:1" }] },
  };
  return object(
    "Deployment apps/v1",
    "web",
    { spec: { replicas: 2, selector: { matchLabels: { app } }, template, ...spec } },
    metadata,
  );
}
