import type { Command } from "commander";

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  sandbox?: boolean;
  debug?: boolean;
}

export function addClusterFlags(command: Command): Command {
  return command
    .optionsGroup("Cluster:")
    .option("--kubeconfig <file>", "the kubeconfig to use in place of $KUBECONFIG")
    .option("--context <name>", "the kubeconfig context to use")
    .option("--sandbox", "use the running sandbox, or a throwaway one")
    .option("--debug", "log each request on standard error, without bodies or credentials")
    .optionsGroup("Options:");
}

/** For a flag that may be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
