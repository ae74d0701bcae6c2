import { existsSync } from "node:fs";
import { join } from "node:path";
import { KUSTOMIZATIONS } from "../find.ts";
import { type Outcome, runTool } from "../tool.ts";

/** Builds a folder with `kustomize`, or else with the copy of it in `kubectl`. */
export async function kustomize(folder: string, signal?: AbortSignal, flags: string[] = []): Promise<Outcome> {
  const options = { cwd: process.cwd(), signal };
  const outcome = await runTool("kustomize", ["build", folder, ...flags], options);
  return outcome.type === "missing" ? runTool("kubectl", ["kustomize", folder, ...flags], options) : outcome;
}

/** The kustomization file of the folder at `path`, spelled from `name`. */
export function kustomizationIn(path: string, name = path): string | undefined {
  const file = KUSTOMIZATIONS.find((candidate) => existsSync(join(path, candidate)));
  return file && join(name, file);
}

/** Kustomize quotes the objects, patches and literals that it refuses, a Secret's too. */
export function withoutContent(reason: string): string {
  return reason
    .replace(/(?<=literal sources? ).*/s, "are not all of the form key=value")
    .replace(/(?<=invalid utf8 bytes).*|: node contents:.*/s, "")
    .replace(/\[patch: ".*"\]|\{.*\}|map\[.*\]|`.*`/gs, "(hidden)");
}
