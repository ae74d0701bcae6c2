/** A command that ends sooner gains nothing, and has by then loaded Node's modules, whose bytecode a flag would void. */
const AFTER_MS = 200;
const LARGE_HEAP_BYTES = 60 * 2 ** 20;

/** Fits V8 to a large stack. */
export function tuneEngine(): void {
  // Inlining costs the compiler's threads more than a run of a few seconds wins back.
  setTimeout(() => setFlag("--no-turbo-inlining", "--turbo-inlining"), AFTER_MS).unref();

  // Left alone, the heap grows to four times what is in use before it is collected.
  const watch = setInterval(() => {
    if (process.memoryUsage().heapUsed < LARGE_HEAP_BYTES) return;
    clearInterval(watch);
    setFlag("--heap-growing-percent=50", "--heap-growing-percent=0");
  }, AFTER_MS).unref();
}

/** It is put back at exit, since bytecode is good only under the flags that it was saved with. */
function setFlag(flag: string, usual: string): void {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString(flag);
  process.prependOnceListener("exit", () => setFlagsFromString(usual));
}
