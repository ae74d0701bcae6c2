import { LeadlineError } from "../object/problem.ts";

/** Aborts on the first Ctrl-C or termination, so that a command can end tidily. A second one ends the process. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => {
    if (controller.signal.aborted) process.exit(1);
    controller.abort(new LeadlineError({ code: "interrupted", message: "Interrupted." }));
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  return controller.signal;
}
