import { fileURLToPath } from "node:url";
import { type Result, type RunOptions, run } from "./run.ts";

/** The built command. The run's set-up keeps it current. */
export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** Runs `leadline`, with `kubeconfig` as its `$KUBECONFIG`. */
export function leadline(args: string[], options: RunOptions & { kubeconfig?: string } = {}): Promise<Result> {
  const { kubeconfig, env } = options;
  return run(process.execPath, [CLI, ...args], {
    ...options,
    env: { FORCE_COLOR: undefined, ...(kubeconfig && { KUBECONFIG: kubeconfig }), ...env },
  });
}
