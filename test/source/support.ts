import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { vi } from "vitest";
import type { Declared } from "../../src/object/declaration.ts";
import { dig, type Json, parseJson, textAt } from "../../src/object/json.ts";
import { type Problem, problemsOf } from "../../src/object/problem.ts";
import { run, scratchFolder } from "../support/run.ts";
import { tool } from "../support/tools.ts";

export const RELEASE = { namespace: "shop", release: "web" };

/** A new folder that holds these files. */
export function folderWith(files: Record<string, string | Uint8Array>): string {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function configMap(name: string, rest = ""): string {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;
}

export const chartYaml = (name: string, rest = ""): string => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${rest}`;

export const namesOf = (objects: Declared[]): string[] => objects.map(({ manifest }) => manifest.metadata.name);

/** The problems of a call that must be refused. */
export async function refusal(call: () => unknown): Promise<Problem[]> {
  try {
    await call();
  } catch (error) {
    return problemsOf(error);
  }
  throw new Error("It was not refused");
}

/** A manifest whose remaining fields are `body`. */
export function sample(body: string, index = 0): string {
  return `apiVersion: example.com/v1\nkind: Sample\nmetadata:\n  name: s${index}\n${body}`;
}

/** The `spec` that kubectl reads from each body, in one call and with no cluster; `undefined` where it refuses one. */
export async function kubectlReads(bodies: string[]): Promise<(Json | undefined)[]> {
  const folder = folderWith(Object.fromEntries(bodies.map((body, index) => [`${index}.yaml`, sample(body, index)])));
  const { stdout } = await run(await tool("kubectl"), ["annotate", "--local", "-f", folder, "read=yes", "-o", "json"]);
  const objects = stdout
    .split(/(?<=^\}\n)/m)
    .filter(Boolean)
    .map(parseJson);
  const read = new Map(objects.map((object) => [textAt(object, "metadata.name"), dig(object, "spec")]));
  return bodies.map((_, index) => read.get(`s${index}`));
}

export const FIXTURES = join(import.meta.dirname, "fixtures");
export const HELMS = ["kubernetes-helm=3", "kubernetes-helm=4"];

/** Makes this program the only one on the PATH, and gives its path. */
export async function onlyOnPath(name: string, spec?: string): Promise<string> {
  const program = await tool(name, spec);
  vi.stubEnv("PATH", dirname(program));
  return program;
}

export function dataOf(objects: Declared[], name: string): Json | undefined {
  return objects.find(({ manifest }) => manifest.metadata.name === name)?.manifest.data;
}
