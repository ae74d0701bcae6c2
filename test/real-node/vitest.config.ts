import { defineConfig } from "vitest/config";

/** Runs inside the real node's namespaces; `main.ts` sees to that. */
export default defineConfig({
  test: {
    include: ["test/real-node/*.real.ts"],
    reporters: ["verbose"],
    fileParallelism: false,
    maxConcurrency: 10,
    testTimeout: 400_000,
  },
});
