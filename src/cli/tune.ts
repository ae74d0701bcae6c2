/** A command that ends sooner gains nothing, and has by then loaded Node's modules, whose bytecode a flag would void. */
const AFTER_MS = 200;

/** Each flag of V8, as it is set and as it was. */
const FLAGS = [
  // Left alone, the heap grows to four times what is in use before it is collected.
  ["--heap-growing-percent=50", "--heap-growing-percent=0"],
  // Inlining costs the compiler's threads more than a run of a few seconds wins back.
  ["--no-turbo-inlining", "--turbo-inlining"],
] as const;

/** Fits V8 to a large stack. The flags are put back at exit, as bytecode is good only under those that it was saved with. */
export function tuneEngine(): void {
  setTimeout(() => {
    const { setFlagsFromString } = process.getBuiltinModule("node:v8");
    for (const [tuned] of FLAGS) setFlagsFromString(tuned);
    process.prependOnceListener("exit", () => FLAGS.forEach(([, usual]) => setFlagsFromString(usual)));
  }, AFTER_MS).unref();
}
