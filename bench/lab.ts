import { createReadStream, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { cacheFolder } from "../src/cluster/cache-folder.ts";
import type { Cluster } from "../src/cluster/cluster.ts";
import { connect } from "../src/cluster/connect.ts";
import { NAMESPACES } from "../src/kinds/namespace.ts";
import { startSandbox } from "../src/sandbox/start.ts";
import { findInstaller, installPackages } from "../src/sandbox/tools/conda.ts";
import { installOnce } from "../src/sandbox/tools/install.ts";
import { startRelay } from "./latency.ts";
import { type Command, type Sample, timed } from "./measure.ts";

export const CLI = resolve("dist/cli.js");

/** One API server, and the ways to run each tool against it. */
export interface Lab {
  cluster: Cluster;
  version: string;
  /** Kubeconfigs: straight to the server, and through 30 ms of round trip. */
  near: string;
  far: string;
  file(name: string, content: string): string;
  namespace(): Promise<string>;
  /** Runs commands one after another, and adds up their times and the requests that the audit log shows. */
  measure(kubeconfig: string, ...commands: Command[]): Promise<Sample>;
  /** Waits until the controllers have stopped writing. */
  settle(): Promise<void>;
  stop(): Promise<void>;
}

export async function startLab(controllers: boolean): Promise<Lab> {
  const sandbox = await startSandbox({ controllers, node: false, highRate: false, audit: true });
  const cluster = await connect({ kubeconfig: sandbox.kubeconfig });
  const relay = await startRelay(Number(new URL(sandbox.server).port), 30);
  const log = join(sandbox.folder, "audit.log");
  let namespaces = 0;

  const file: Lab["file"] = (name, content) => {
    const path = join(sandbox.folder, "bench", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  };
  const revision = async (): Promise<number> =>
    Number((await cluster.page({ resource: NAMESPACES }, { limit: 1 })).resourceVersion);

  return {
    cluster,
    version: sandbox.version,
    near: sandbox.kubeconfig,
    far: file(
      "far",
      readFileSync(sandbox.kubeconfig, "utf8").replace(sandbox.server, `https://127.0.0.1:${relay.port}`),
    ),
    file,
    async namespace() {
      const name = `bench-${++namespaces}`;
      await cluster.create(
        { resource: NAMESPACES },
        { apiVersion: "v1", kind: "Namespace", metadata: { name } },
        { manager: "bench" },
      );
      return name;
    },
    async measure(kubeconfig, ...commands) {
      const start = statSync(log).size;
      const caches = {
        KUBECACHEDIR: join(sandbox.folder, "kubectl"),
        LEADLINE_CACHE: join(sandbox.folder, "leadline"),
      };
      const sample = { seconds: 0, megabytes: 0 };
      for (const command of commands) {
        const { seconds, megabytes } = await timed({
          ...command,
          env: { ...caches, ...command.env, KUBECONFIG: kubeconfig },
        });
        sample.seconds += seconds;
        sample.megabytes = Math.max(sample.megabytes, megabytes);
      }
      return {
        ...sample,
        requests: (await text(createReadStream(log, { start }))).split('"stage":"ResponseComplete"').length - 1,
      };
    },
    async settle() {
      for (let before = -Infinity, now = await revision(); now - before > 2; [before, now] = [now, await revision()])
        await sleep(1000);
    },
    async stop() {
      cluster.close();
      relay.stop();
      await sandbox.stop();
    },
  };
}

/** kubectl of the server's version, and Helm, from conda-forge. */
export async function rivals(version: string): Promise<{ kubectl: string; helm: string }> {
  const folder = join(cacheFolder(), "tools", `bench-${version}`);
  await installOnce(folder, {}, async () => {
    const installer = findInstaller(process.env);
    if (!installer) throw new Error("The benchmark needs micromamba, mamba, conda or pixi.");
    await installPackages(installer, [`kubernetes-client=${version}`, "kubernetes-helm=3"], folder, {
      env: process.env,
    });
  });
  return { kubectl: join(folder, "bin", "kubectl"), helm: join(folder, "bin", "helm") };
}

export function leadline(verb: "plan" | "apply", source: string, namespace: string, hasChanges = false): Command {
  const flags = verb === "plan" ? ["--detailed-exitcode"] : ["--yes", "--no-wait"];
  return {
    argv: [process.execPath, CLI, verb, source, "--stack", "bench", "-n", namespace, ...flags],
    status: hasChanges ? 2 : 0,
  };
}
