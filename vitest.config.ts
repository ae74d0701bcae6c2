import { availableParallelism } from "node:os";
import { configDefaults, defineConfig } from "vitest/config";

const common = { setupFiles: ["test/support/setup/isolate.ts"], testTimeout: 120_000, hookTimeout: 300_000 };
const exclude = [...configDefaults.exclude, "**/fixtures/**"];

/** A project's sandbox starts only when one of its files is run. */
const withSandbox = (name: "cluster" | "node") => ({
  test: {
    ...common,
    name,
    include: [`test/**/*.${name}.test.ts`],
    exclude,
    globalSetup: ["test/support/setup/sandbox.ts"],
  },
});

export default defineConfig({
  test: {
    globalSetup: ["test/support/setup/run.ts"],
    reporters: ["default", "./test/support/setup/reporter.ts"],
    // Tests mostly wait for a server, so even two cores can take two files at a time.
    maxWorkers: Math.min(8, Math.max(2, availableParallelism() - 1)),
    projects: [
      {
        test: {
          ...common,
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: [...exclude, "**/*.cluster.test.ts", "**/*.node.test.ts"],
        },
      },
      withSandbox("cluster"),
      withSandbox("node"),
    ],
  },
});
