import { dirname, resolve } from "node:path";
import { MiB, type SizeLimit } from "../../io/read.ts";
import type { HealthChecks } from "../../kinds/readiness/readiness.ts";
import { LeadlineError } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import { toSource } from "../entry/read.ts";
import type { Source } from "../options.ts";
import { readText } from "../text.ts";
import { oneOf } from "./suggest.ts";
import { validate } from "./validate.ts";

const PROJECT_FILE: SizeLimit = { bytes: MiB, of: "a project file" };

/** A project file, with one environment laid over it. Its paths start from the `cwd` that it was loaded with. */
export interface Project {
  file: string;
  stack?: string;
  namespace?: string;
  context?: string;
  /** The identity of the only cluster that this may be deployed to. */
  cluster?: string;
  sources: Source[];
  healthChecks?: HealthChecks;
}

export async function readProject(cwd: string, file: string, env?: string): Promise<Project> {
  const [document, extra] = readDocuments(readText(resolve(cwd, file), file, PROJECT_FILE), file).map((found) => {
    if ("code" in found) throw new LeadlineError(found);
    return found;
  });
  if (extra) {
    const message = "A project file is one YAML document. Put what differs under environments.";
    throw new LeadlineError({ code: "invalid-project", message, source: `${file}:${extra.line}` });
  }
  const { environments = {}, $schema: _, ...base } = document ? validate(document, file) : {};
  if (env !== undefined && !Object.hasOwn(environments, env)) {
    const names = Object.keys(environments);
    const advice = names.length > 0 ? oneOf(env, names) : "Add it under environments.";
    const source = document ? `${file}:${document.lineOf(["environments"])}` : file;
    const message = `There is no environment ${JSON.stringify(env)}. ${advice}`;
    throw new LeadlineError({ code: "unknown-environment", message, source });
  }
  const { sources = [], healthCheckExprs, ...settings } = { ...base, ...(env !== undefined && environments[env]) };
  const owner = env !== undefined && environments[env]?.healthCheckExprs ? ["environments", env] : [];
  const healthChecks =
    healthCheckExprs &&
    (await import("./health-checks.ts")).compileHealthChecks(
      healthCheckExprs,
      [...owner, "healthCheckExprs"],
      (path) => `${file}:${document?.lineOf(path)}`,
    );
  const list = env !== undefined && environments[env]?.sources ? ["environments", env, "sources"] : ["sources"];
  const read = sources.map((entry, index) =>
    toSource(entry, cwd, dirname(file), (below) => `${file}:${document?.lineOf([...list, index, ...below])}`),
  );
  return { file, ...settings, healthChecks, sources: read };
}
