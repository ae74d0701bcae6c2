import { resolve } from "node:path";
import { LeadlineError } from "../object/problem.ts";
import type { Stack } from "../program/stack.ts";
import { isProgram, type Source } from "../source/load.ts";
import type { Patch } from "../source/options.ts";
import { loadProject, type Project } from "../source/project.ts";
import type { SourceSelection, StackOptions } from "./options.ts";

/** What the options and the project file come to, before any cluster is asked. */
export interface ResolvedConfig {
  cwd: string;
  project?: Project;
  /** Imported, and not yet run. */
  program?: Stack;
  /** Every source but the program. */
  sources: Source[];
  /** For the program's objects. */
  programPatches?: Patch[];
  /** For all the stack's objects, after each source's own. */
  patches?: Patch[];
}

type Options = Pick<StackOptions, "stack" | "cwd" | "project" | "env"> & Pick<SourceSelection, "sources">;

export async function resolveConfig(options: Options): Promise<ResolvedConfig> {
  const cwd = resolve(options.cwd ?? ".");
  const project = await projectOf(options, cwd);
  const given: (Source | Stack)[] = options.sources?.length
    ? options.sources.map((source) => (typeof source === "string" ? { source } : source))
    : (project?.sources ?? []);
  const sources = given.filter((source): source is Source => "source" in source && !isProgram(source.source));
  const [first, second] = given.filter((source) => !sources.includes(source as Source));
  if (second) {
    throw new LeadlineError({
      code: "several-programs",
      message: "A stack has one program. Give one, and let it import the others.",
    });
  }
  // With no sources of its own and a name to go by, a command has no use for the project's program.
  if (!first || (options.sources === undefined && (options.stack ?? project?.stack))) return { cwd, project, sources };
  if (!("source" in first)) return { cwd, project, sources, program: first };
  const [{ importProgram }, api] = await Promise.all([import("../program/load.ts"), import("../program/api.ts")]);
  const program = await importProgram(resolve(cwd, first.source), { ...api, LeadlineError });
  return { cwd, project, sources, program, programPatches: first.patches };
}

/** A program reads `--env` itself, so with one it needs no project file. */
async function projectOf({ project: file, env, sources = [] }: Options, cwd: string): Promise<Project | undefined> {
  const hasProgram = sources.some((source) => typeof source !== "string" || isProgram(source));
  if (env !== undefined && hasProgram && !(await loadProject({ cwd, file }))) return undefined;
  return loadProject({ cwd, file, env });
}

export function stackNameOf(options: Pick<StackOptions, "stack">, { project, program }: ResolvedConfig): string {
  const name = options.stack ?? project?.stack ?? program?.name;
  if (name === undefined) {
    throw new LeadlineError({
      code: "no-stack",
      message: "The stack has no name. Pass --stack NAME, or give one in leadline.yaml.",
    });
  }
  // With the longest namespace, 55 characters fill the 128 that a field manager may have.
  if (/^[a-z0-9]([-a-z0-9]{0,53}[a-z0-9])?$/.test(name)) return name;
  const message = `${JSON.stringify(name)} cannot name a stack. Use up to 55 lower-case letters, digits and hyphens, with a letter or digit at each end.`;
  throw new LeadlineError({ code: "invalid-stack", message });
}
