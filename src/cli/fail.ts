import { problemsOf } from "../object/problem.ts";

/** Reports a command's failure on standard error and sets the exit status. */
export function fail(error: unknown): void {
  process.exitCode = 1;
  for (const { source, message } of problemsOf(error)) console.error(source ? `${source}: ${message}` : message);
}
