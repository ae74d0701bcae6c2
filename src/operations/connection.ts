import type { Cluster, ConnectOptions } from "../cluster/cluster.ts";
import { connect } from "../cluster/connect.ts";
import { LeadlineError } from "../object/problem.ts";
import type { SandboxOptions } from "../sandbox/start.ts";

export interface ClusterOptions extends Pick<ConnectOptions, "signal" | "onRequest" | "namespace" | "policy"> {
  /** A file, in place of `$KUBECONFIG`. */
  kubeconfig?: string;
  context?: string;
  /** `true` is the running sandbox, else a throwaway one. `"throwaway"` is always a new one. */
  sandbox?: boolean | "throwaway";
  /** How a throwaway sandbox is started, and what to call once it is gone. */
  throwaway?: Pick<SandboxOptions, "version" | "tools" | "node" | "controllers" | "server" | "onProgress"> & {
    onDiscarded?(): void;
  };
}

/** How another program, such as `helm`, reaches the same cluster. */
export interface Access {
  kubeconfig?: string;
  context?: string;
}

/** Runs `use` with the cluster that the options name. What was opened or started for it ends with it. */
export async function withCluster<T>(
  options: ClusterOptions,
  use: (cluster: Cluster, access: Access) => Promise<T>,
): Promise<T> {
  const { kubeconfig, context, sandbox, signal, onRequest, namespace, policy } = options;

  async function connected(access: Access): Promise<T> {
    const cluster = await connect({ ...access, signal, onRequest, namespace, policy });
    try {
      return await use(cluster, access);
    } finally {
      cluster.close();
    }
  }

  if (!sandbox) return connected({ kubeconfig, context });
  if (kubeconfig !== undefined || context !== undefined) {
    const other = kubeconfig === undefined ? "--context" : "--kubeconfig";
    throw new LeadlineError({
      code: "conflicting-options",
      message: `--sandbox and ${other} each name a cluster. Leave one of them out.`,
    });
  }

  // The context is named, so that a variable such as $HELM_KUBECONTEXT cannot choose another.
  const running = sandbox === true && (await import("../sandbox/background/state.ts")).runningSandbox();
  if (running) return connected({ kubeconfig: running.kubeconfig, context: "sandbox" });
  const throwaway = await (await import("../sandbox/start.ts")).startSandbox({ ...options.throwaway, signal });
  try {
    return await connected({ kubeconfig: throwaway.kubeconfig, context: "sandbox" });
  } finally {
    await throwaway.stop();
    options.throwaway?.onDiscarded?.();
  }
}
