/** One stack that holds many lives, so that a plan and an apply serve them all at once. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../src/cluster/cluster.ts";
import {
  type ApplyOptions,
  type apply,
  LeadlineError,
  type ObjectRef,
  type Plan,
  type plan,
  type Problem,
} from "../../src/index.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import type { Sandbox } from "../../src/sandbox/start.ts";
import type { Life } from "./life.ts";

/** What is under test. */
export interface Tool {
  plan: typeof plan;
  apply: typeof apply;
}

export type Objects = Map<Life, Manifest>;

export interface Stage {
  cluster: Cluster;
  lifeOf(object: ObjectRef | undefined): Life | undefined;
  read(): Promise<Objects>;
  plan(manifests: Objects, options: ApplyOptions): Promise<Plan>;
  /** Gives the plan that was shown, and the problems that stopped the apply. */
  apply(manifests: Objects, options: ApplyOptions): Promise<{ plan: Plan; problems: Problem[] }>;
  clear(): Promise<void>;
}

export function stageFor(tool: Tool, sandbox: Sandbox, cluster: Cluster, stack: string, lives: Life[]): Stage {
  const keyOf = (apiVersion: string, kind: string, name: string): string => `${apiVersion} ${kind} ${name}`;
  const byKey = new Map(
    lives.map((life) => [keyOf(life.kind.resource.apiVersion, life.kind.resource.kind, life.address.name), life]),
  );
  const lifeOf = (ref: ObjectRef | undefined) => ref && byKey.get(keyOf(ref.apiVersion, ref.kind, ref.name));

  function optionsFor(manifests: Objects): ApplyOptions {
    const file = join(sandbox.folder, `${stack}.json`);
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: [...manifests.values()] }));
    const { kubeconfig, folder: cwd } = sandbox;
    const allow: ApplyOptions["allow"] = ["downtime", "data-loss", "mass-delete"];
    return {
      stack,
      namespace: "default",
      kubeconfig,
      cwd,
      sources: [file],
      allow,
      adopt: true,
      wait: false,
      timeoutMs: 60_000,
    };
  }

  async function read(): Promise<Objects> {
    const places = new Map(lives.map(({ kind, address }) => [kind, address]));
    const objects = (await Promise.all([...places.values()].map((place) => cluster.list(place)))).flat();
    return new Map(
      objects.flatMap((object) => {
        const life = lifeOf({ ...object, name: object.metadata.name });
        return life ? [[life, object] as const] : [];
      }),
    );
  }

  /** Lets a deleted object go, as the controllers and the kubelet would if this sandbox had any. */
  async function release({ address }: Life): Promise<void> {
    const { deletionTimestamp, uid, finalizers } = (await cluster.get(address))?.metadata ?? {};
    if (!deletionTimestamp) return;
    const rest = finalizers?.filter((name) => name.endsWith("apiextensions.k8s.io")) ?? [];
    await cluster.patch(address, { metadata: { uid, finalizers: rest } }, { manager: "sweep" });
    if (address.resource.kind === "Pod") await cluster.delete(address, { uid, gracePeriodSeconds: 0 });
  }

  async function applyAll(manifests: Objects, options: ApplyOptions) {
    const replacing = new Set<Life>();
    let shown: Plan | undefined;
    const applying = tool
      .apply({
        ...optionsFor(manifests),
        ...options,
        onPlan(plan) {
          shown = plan;
          return options.onPlan?.(plan);
        },
        onProgress(event) {
          const life = "action" in event && event.action === "replace" && lifeOf(event.object);
          if (life) replacing[event.type === "started" ? "add" : "delete"](life);
        },
      })
      .then(
        (): Problem[] => [],
        (error: unknown) => (shown && error instanceof LeadlineError ? error.problems : Promise.reject(error)),
      );
    for (;;) {
      const problems = await Promise.race([applying, sleep(300, undefined)]);
      if (problems && shown) return { plan: shown, problems };
      await Promise.all([...replacing].map(release));
    }
  }

  return {
    cluster,
    lifeOf,
    read,
    plan: (manifests, options) => tool.plan({ ...optionsFor(manifests), ...options }),
    apply: applyAll,
    async clear() {
      await Promise.all(lives.map(({ address }) => cluster.delete(address, { gracePeriodSeconds: 0 })));
      await Promise.all([...(await read()).keys()].map(release));
    },
  };
}
