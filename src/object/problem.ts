import type { ObjectRef } from "./manifest.ts";
import type { ProblemCode } from "./problem-code.ts";

/** Something that refuses a plan, fails a command or deserves a warning. */
export interface Problem {
  /** Stable, in kebab-case, for scripts to match on. `leadline explain CODE` gives its cause and its fix. */
  code: ProblemCode;
  /** The cause and the way out. It holds no secret value. */
  message: string;
  /** The same in fewer words, for a place that names the object and the field already. */
  brief?: string;
  /** The way out that `message` ends with, where problems with different causes often share it. */
  advice?: string;
  object?: ObjectRef;
  /** `file:line`, or the file alone where there is no line. */
  source?: string;
  /** The path of the field concerned. */
  field?: string;
  /** For `needs-consent`: the value of `--allow` that gives it. */
  allow?: "downtime" | "data-loss";
  /** The name of the admission policy that denied the request. */
  policy?: string;
  /** The right that RBAC refused the request for. The core API's `group` is empty. */
  missingRight?: { verb: string; resource: string; group: string };
}

/** Ends a problem's message with the way out, which a report then gives once for all the problems that share it. */
export function withAdvice(problem: Problem, advice: string | undefined): Problem {
  return advice ? { ...problem, message: `${problem.message} ${advice}`, advice } : problem;
}

/** Every failure that Leadline foresees. Any other exception is a bug. */
export class LeadlineError extends Error {
  override readonly name = "LeadlineError";
  readonly problems: Problem[];

  constructor(problems: Problem | Problem[], options?: ErrorOptions) {
    const all = [problems].flat();
    super(all.map(({ source, message }) => (source ? `${source}: ${message}` : message)).join("\n"), options);
    this.problems = all;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The problems of a foreseen failure. A bug is thrown on. */
export function problemsOf(error: unknown): Problem[] {
  if (error instanceof LeadlineError) return error.problems;
  throw error;
}
