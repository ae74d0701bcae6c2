import { closeSync } from "node:fs";
import { isatty } from "node:tty";
import { lazy } from "../object/lazy.ts";
import { LeadlineError } from "../object/problem.ts";

/** `npx` and `npm run` pass on the signal that the terminal has sent already, so one Ctrl-C may arrive twice. */
const ECHO_MS = 500;

/**
 * Aborts on the first Ctrl-C, termination or hang-up, so that a command can end tidily. A second Ctrl-C or termination
 * ends the process. A second hang-up does not, since a terminal that closes may send several.
 */
export const interruptSignal = lazy((): AbortSignal => {
  const controller = new AbortController();
  let first: number | undefined;
  const stop = (name: string): void => {
    first ??= performance.now();
    if (name !== "SIGHUP" && performance.now() - first > ECHO_MS) process.exit(1);
    controller.abort(new LeadlineError({ code: "interrupted", message: "Interrupted." }));
  };
  process.on("SIGINT", stop).on("SIGTERM", stop).on("SIGHUP", stop);
  // At exit Node restores each terminal's settings, and aborts if the terminal is gone, unless it has been closed.
  const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
  process.once("exit", () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
  return controller.signal;
});
