import { AsyncLocalStorage } from "node:async_hooks";
import type { Origin } from "../object/declaration.ts";
import { programFailure } from "./failure.ts";
import { mistake } from "./place.ts";

const inProgram = new AsyncLocalStorage<true>();
let diverting = false;

/**
 * Runs a program's code with what it prints, now or from a timer, sent to standard error. Standard output is for
 * results, and what the rest of the process prints meanwhile still goes there.
 */
export function printingAside<T>(code: () => T): T {
  if (!diverting) {
    diverting = true;
    const write = process.stdout.write.bind(process.stdout);
    process.stdout.write = ((...args: Parameters<typeof write>) =>
      inProgram.getStore() ? process.stderr.write(...args) : write(...args)) as typeof write;
  }
  return inProgram.run(true, code);
}

/** Runs a program's code to its end. Every way in which it can fail is a `LeadlineError`. */
export async function contained<T>(origin: Origin, code: () => Promise<T>): Promise<T> {
  let onIdle = (): void => {};
  const stuck = new Promise<never>((_, reject) => {
    onIdle = () => reject(mistake("program-error", "The program awaits a promise that nothing will settle.", origin));
  });
  process.once("beforeExit", onIdle);
  try {
    return await Promise.race([printingAside(code), stuck]);
  } catch (error) {
    throw programFailure(error, origin);
  } finally {
    process.off("beforeExit", onIdle);
  }
}
