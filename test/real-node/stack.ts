import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import type { Manifest } from "../../src/object/manifest.ts";
import { CLI, leadline } from "../support/cli.ts";
import { eventually, must, type Result, run } from "../support/run.ts";

// Anywhere else, $KUBECONFIG is someone's real cluster.
if (hostname() !== "realnode" || !readFileSync("/proc/1/cmdline", "utf8").includes("node.sh")) {
  throw new Error("These tests run only inside the real node: npm run test:real-node");
}

const listOf = (items: Manifest[]): string => JSON.stringify({ apiVersion: "v1", kind: "List", items });

export type Stack = Awaited<ReturnType<typeof freshStack>>;

/** A stack in a namespace of its own, driven through the built command. */
export async function freshStack(namespace: string) {
  const flags = ["--stack", "shop", "--namespace", namespace, "--yes"];
  const kubectl = (args: string[], objects?: Manifest[]): Promise<string> =>
    must("kubectl", ["--namespace", namespace, ...args], { stdin: objects && listOf(objects) });
  await kubectl(["create", "namespace", namespace]);
  await eventually("the default account", async () => {
    return (await run("kubectl", ["--namespace", namespace, "get", "serviceaccount", "default"])).status === 0;
  });

  return {
    namespace,
    kubectl,
    list: async (resource: string): Promise<Manifest[]> =>
      JSON.parse(await kubectl(["get", resource, "-o", "json"])).items,
    async apply(objects: Manifest[], ...more: string[]): Promise<Result & { seconds: number }> {
      const start = performance.now();
      const result = await leadline(["apply", "-", ...flags, ...more], { stdin: listOf(objects), timeout: 300_000 });
      return { ...result, seconds: Math.round((performance.now() - start) / 100) / 10 };
    },
    /** Starts an apply, and gives a way to kill it that tells whether it was still running. */
    start(objects: Manifest[]): () => Promise<boolean> {
      const child = spawn(process.execPath, [CLI, "apply", "-", ...flags], { stdio: ["pipe", "ignore", "ignore"] });
      const killed = new Promise<boolean>((resolve) =>
        child.once("exit", (_, signal) => resolve(signal === "SIGKILL")),
      );
      child.stdin.end(listOf(objects));
      return () => {
        child.kill("SIGKILL");
        return killed;
      };
    },
    remove: async (): Promise<void> => {
      await kubectl(["delete", "namespace", namespace, "--wait=false"]);
    },
  };
}
