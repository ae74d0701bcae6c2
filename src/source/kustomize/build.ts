import { statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Declared } from "../../object/declaration.ts";
import { LeadlineError } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import { KUSTOMIZATIONS } from "../find.ts";
import { generatedFrom } from "../generated.ts";
import type { SourceOptions } from "../options.ts";
import { attempt } from "../text.ts";
import { both } from "../tool.ts";
import { traceOrigins } from "./origins.ts";
import { kustomizationIn, kustomize } from "./run.ts";

export async function build(
  source: string,
  { cwd = ".", signal }: Pick<SourceOptions, "cwd" | "signal">,
): Promise<Declared[]> {
  const name = KUSTOMIZATIONS.includes(basename(source)) ? dirname(source) : source;
  const path = resolve(cwd, name);
  attempt(name, () => statSync(path));
  const file = kustomizationIn(path, name);
  if (!file) {
    const message = "This is not a Kustomize folder: it has no kustomization.yaml. Check the path.";
    throw new LeadlineError({ code: "source-not-found", message, source: name });
  }

  const [outcome, originOf] = await both(kustomize(path, signal), traceOrigins(path, name, signal));
  switch (outcome.type) {
    case "done":
      return generatedFrom(file, readDocuments(outcome.stdout, file)).map(({ manifest, origin }) => ({
        manifest,
        origin: originOf(manifest) ?? origin,
      }));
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
        ? "\nTo give Kustomize flags, run it yourself and pipe its output to Leadline as the source -."
        : "";
      const message = `Kustomize could not build this: ${withoutContent(outcome.reason)}${advice}`;
      throw new LeadlineError({ code: "kustomize-failed", message, source: file });
    }
  }
}

/** Kustomize quotes the objects, patches and literals that it refuses, a Secret's too. */
function withoutContent(reason: string): string {
  return reason
    .replace(/(?<=literal sources? ).*/s, "are not all of the form key=value")
    .replace(/(?<=invalid utf8 bytes).*/s, "")
    .replace(/\[patch: ".*"\]|\{.*\}|map\[.*\]|`.*`/gs, "(hidden)");
}
