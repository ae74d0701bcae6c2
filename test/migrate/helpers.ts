import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Audit, Finding } from "../../src/migrate/audit/finding.ts";
import type { Imported } from "../../src/migrate/import/import.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { leadline } from "../support/cli.ts";
import { kubectl, sharedKubeconfig } from "../support/cluster.ts";
import { scratchFolder } from "../support/run.ts";

export function jsonFile(content: unknown): string {
  const file = join(scratchFolder(), "input.json");
  writeFileSync(file, JSON.stringify(content));
  return file;
}

/** Audits against the shared cluster, or against `kubeconfig`. With `--sandbox` there is no kubeconfig at all. */
export async function audit(file: string, args: string[] = [], kubeconfig?: string) {
  const access = args.includes("--sandbox") ? {} : { kubeconfig: kubeconfig ?? sharedKubeconfig() };
  const { status, stdout, stderr } = await leadline(["audit", file, "--json", ...args], access);
  expect(status, stderr).not.toBe(1);
  const result = JSON.parse(stdout) as Audit;
  return { status, output: stdout + stderr, audit: result, findings: result.findings };
}
export type Audited = Awaited<ReturnType<typeof audit>>;

/** `replace > update: needless-replace` */
export function verdictOf({ claimed, needed, objections }: Finding): string {
  return `${claimed} > ${needed}${objections.map(({ code }) => `: ${code}`).join("")}`;
}

export async function importing(...args: string[]): Promise<Imported> {
  const { status, stdout, stderr } = await leadline(["import", ...args, "--json"], { kubeconfig: sharedKubeconfig() });
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout) as Imported;
}

export function textIn(folder: string): string {
  return readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join("---\n");
}

/** What adoption must not touch, for each object of these kinds. */
export async function essentials(namespace: string, kinds: string) {
  const { items } = JSON.parse(await kubectl(["get", kinds, "-o", "json"], { namespace })) as { items: Manifest[] };
  return Object.fromEntries(
    items
      .filter(({ metadata }) => !/leadline|^sh\.helm/.test(metadata.name))
      .map(({ kind, metadata, spec, data }) => [`${kind}/${metadata.name}`, { uid: metadata.uid, spec, data }]),
  );
}

/** Runs a command line that `import` printed, and gives the actions of its plan. */
export async function adopt(command: string): Promise<string[]> {
  const args = [...command.split(" ").slice(1), "--yes", "--no-wait", "--json"];
  const { status, stdout, stderr } = await leadline(args, { kubeconfig: sharedKubeconfig() });
  expect(status, stdout + stderr).toBe(0);
  return [...new Set((JSON.parse(stdout) as { changes: { action: string }[] }).changes.map(({ action }) => action))];
}

/** Renames the container `app` in what was imported, applies that, and gives the Deployment's containers. */
export async function renameContainer(file: string, { commands }: Imported, namespace: string): Promise<string> {
  writeFileSync(file, readFileSync(file, "utf8").replace(/name: ("?)app\b/, "name: $1server"));
  await adopt(commands.adopt.replace(" --adopt", ""));
  return kubectl(["get", "deployment/web", "-o", "jsonpath={.spec.template.spec.containers[*].name}"], { namespace });
}
