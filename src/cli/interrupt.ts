import { LeadlineError } from "../object/problem.ts";

/** `npx` and `npm run` pass on the signal that the terminal has sent already, so one Ctrl-C may arrive twice. */
const ECHO_MS = 500;

/** Aborts on the first Ctrl-C or termination, so that a command can end tidily. A second one ends the process. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  let first: number | undefined;
  const stop = (): void => {
    first ??= performance.now();
    if (performance.now() - first > ECHO_MS) process.exit(1);
    controller.abort(new LeadlineError({ code: "interrupted", message: "Interrupted." }));
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  return controller.signal;
}
