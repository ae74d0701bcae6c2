import { realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { tooLarge, withFileErrors } from "../../io/read.ts";
import type { Declared } from "../../object/declaration.ts";
import { LeadlineError, type Problem } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import { emptied, looksEmptied } from "../files.ts";
import { KUSTOMIZATIONS } from "../find.ts";
import { generatedFrom } from "../generated.ts";
import { SOURCE_FILE } from "../limits.ts";
import type { SourceOptions } from "../options.ts";
import { ciphertextProblems } from "../sops/ciphertext.ts";
import { readText } from "../text.ts";
import { both } from "../tool.ts";
import { linesBetween } from "../yaml/document-error.ts";
import { decryptableFilesOf, inputFilesOf, isComponent, kustomizationFilesOf } from "./kustomization.ts";
import { traceOrigins } from "./origins.ts";
import { kustomizationIn, kustomize, withoutContent } from "./run.ts";

export type BuildOptions = Pick<
  SourceOptions,
  "cwd" | "signal" | "budget" | "isForReference" | "kustomizeFlags" | "sops"
>;

export async function build(source: string, options: BuildOptions): Promise<Declared[]> {
  const { cwd = ".", signal, budget, isForReference, kustomizeFlags: flags = [] } = options;
  const name = KUSTOMIZATIONS.includes(basename(source)) ? dirname(source) : source;
  const path = resolve(cwd, name);
  withFileErrors(name, () => statSync(path));
  const file = kustomizationIn(path, name);
  if (!file) {
    const message = "This is not a Kustomize folder: it has no kustomization.yaml. Check the path.";
    throw new LeadlineError({ code: "source-not-found", message, source: name });
  }
  if (!isForReference) checkKustomization(realpathSync(path), name, file);

  const stray = flags.find((flag) => /^(?:-[oh]|--output|--help)/.test(flag));
  if (stray) {
    const message = `With ${stray}, Kustomize would not print its objects. Leave that flag out.`;
    throw new LeadlineError({ code: "invalid-option", message, source: file });
  }

  const building = kustomize(path, signal, flags);
  // A build with flags may download charts into the folder, so two must not run at once.
  if (flags.length > 0) await building;
  const [outcome, originOf] = await both(building, traceOrigins(path, name, signal, flags));
  switch (outcome.type) {
    case "done": {
      const objects = generatedFrom(file, readDocuments(outcome.stdout, file, budget)).map(({ manifest, origin }) => ({
        manifest,
        origin: originOf(manifest) ?? origin,
      }));
      if (!options.sops || ciphertextProblems(objects).length === 0) return objects;
      const folder = realpathSync(path);
      const files = [...decryptableFilesOf(folder)].map((one) => [one, join(name, relative(folder, one))] as const);
      return (await import("../sops/kustomize.ts")).decryptBuild(objects, new Map(files), options);
    }
    case "missing": {
      const message =
        "This is a Kustomize folder, and neither kustomize nor kubectl is on the PATH to build it. Install one.";
      throw new LeadlineError({ code: "kustomize-missing", message, source: file });
    }
    case "failed": {
      const optIn = /--enable-helm|--enable-alpha-plugins|external plugins disabled|is not in or below/.test(
        outcome.reason,
      );
      const advice = optIn
        ? "\nGive Kustomize its flag with --kustomize-flag, or with kustomizeFlags in the project file."
        : "";
      const message = `Kustomize could not build this: ${withoutContent(outcome.reason)}${advice}`;
      throw new LeadlineError({ code: "kustomize-failed", message, source: file });
    }
  }
}

/** Refuses what Kustomize would build without complaint: a Component by itself, and input that has lost something. */
function checkKustomization(folder: string, name: string, file: string): void {
  if (isComponent(folder)) {
    const message =
      "This is a Kustomize Component, which is no source by itself. Give the overlay that lists it under components.";
    throw new LeadlineError({ code: "kustomize-component", message, source: file });
  }
  const nameOf = (path: string): string => join(name, relative(folder, path));
  const problems = [...inputFilesOf(folder)].flatMap((path) => {
    const shown = nameOf(path);
    const { size } = statSync(path);
    if (size > SOURCE_FILE.bytes) return tooLarge(shown, SOURCE_FILE).problems;
    // What a failed command leaves is short.
    const text = size < 4096 ? readText(path, shown) : undefined;
    return text !== undefined && looksEmptied(text, readDocuments(text, shown)) ? [emptied(shown)] : [];
  });
  for (const path of kustomizationFilesOf(folder))
    problems.push(...hiddenLists(readText(path, nameOf(path)), nameOf(path)));
  if (problems.length > 0) throw new LeadlineError(problems);
}

const OBJECT_LIST = /^(?:resources|bases|components|configMapGenerator|secretGenerator|generators)(?=:)/gm;

/** Of two equal keys Kustomize keeps the last, so a second `resources`, as a merge leaves it, drops the first's objects. */
function hiddenLists(text: string, file: string): Problem[] {
  const seen = new Set<string>();
  for (const { 0: key, index } of text.matchAll(OBJECT_LIST)) {
    const message = `This is a second ${key}, which would hide what the first one lists. Join the two lists.`;
    if (seen.has(key))
      return [{ code: "repeated-key", message, source: `${file}:${1 + linesBetween(text, 0, index)}` }];
    seen.add(key);
  }
  return [];
}
