/** One stack that holds many histories, so that a plan and an apply serve them all at once. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../src/cluster/cluster.ts";
import {
  type ApplyOptions,
  type apply,
  type LeadlineError,
  type ObjectRef,
  type Plan,
  type plan,
  type Problem,
} from "../../src/index.ts";
import { DEFINITIONS } from "../../src/kinds/custom-resource.ts";
import { listAt, textAt } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import type { Sandbox } from "../../src/sandbox/start.ts";
import type { History } from "./history.ts";

/** What is under test. */
export interface Tool {
  plan: typeof plan;
  apply: typeof apply;
}

/** The built library has a copy of the class. */
export function isLeadlineError(error: unknown): error is LeadlineError {
  return error instanceof Error && error.name === "LeadlineError";
}

export type Objects = Map<History, Manifest>;

export interface SweptStack {
  cluster: Cluster;
  historyOf(object: ObjectRef | undefined): History | undefined;
  read(): Promise<Objects>;
  plan(manifests: Objects, options: ApplyOptions): Promise<Plan>;
  /** Gives the plan that was shown, and the problems that stopped the apply. */
  apply(manifests: Objects, options: ApplyOptions): Promise<{ plan: Plan; problems: Problem[] }>;
  clear(): Promise<void>;
}

export function sweptStack(
  tool: Tool,
  sandbox: Sandbox,
  cluster: Cluster,
  stackName: string,
  histories: History[],
): SweptStack {
  const keyOf = (apiVersion: string, kind: string, name: string): string => `${apiVersion} ${kind} ${name}`;
  const byKey = new Map(
    histories.map((history) => [
      keyOf(history.kind.resource.apiVersion, history.kind.resource.kind, history.address.name),
      history,
    ]),
  );
  const historyOf = (ref: ObjectRef | undefined) => ref && byKey.get(keyOf(ref.apiVersion, ref.kind, ref.name));

  function optionsFor(manifests: Objects): ApplyOptions {
    const file = join(sandbox.folder, `${stackName}.json`);
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: [...manifests.values()] }));
    const { kubeconfig, folder: cwd } = sandbox;
    const allow: ApplyOptions["allow"] = ["downtime", "data-loss", "mass-delete"];
    return {
      stack: stackName,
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
    const places = new Map(histories.map(({ kind, address }) => [kind, address]));
    const objects = (await Promise.all([...places.values()].map((place) => cluster.list(place)))).flat();
    return new Map(
      objects.flatMap((object) => {
        const history = historyOf({ ...object, name: object.metadata.name });
        return history ? [[history, object] as const] : [];
      }),
    );
  }

  /** Lets a deleted object go, as the controllers and the kubelet would if this sandbox had any. */
  async function finishDeletion({ address }: History): Promise<void> {
    const { deletionTimestamp, uid, finalizers } = (await cluster.get(address))?.metadata ?? {};
    if (!deletionTimestamp) return;
    const rest = finalizers?.filter((name) => name.endsWith("apiextensions.k8s.io")) ?? [];
    await cluster.patch(address, { metadata: { uid, finalizers: rest } }, { manager: "sweep" });
    if (address.resource.kind === "Pod") await cluster.delete(address, { uid, gracePeriodSeconds: 0 });
  }

  /** The server lets a CRD's kind and scope change until it has established it, so a plan must not race that. */
  async function awaitDefinitions(): Promise<void> {
    const isPending = (crd: Manifest): boolean =>
      !listAt(crd, "status.conditions").some((one) =>
        ["Established True", "NamesAccepted False"].includes(`${textAt(one, "type")} ${textAt(one, "status")}`),
      );
    if (!histories.some(({ kind }) => kind.resource.kind === DEFINITIONS.kind)) return;
    while ((await cluster.list({ resource: DEFINITIONS })).some(isPending)) await sleep(200);
  }

  async function applyAll(manifests: Objects, options: ApplyOptions) {
    await awaitDefinitions();
    const replacing = new Set<History>();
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
          const history = "action" in event && event.action === "replace" && historyOf(event.object);
          if (history) replacing[event.type === "started" ? "add" : "delete"](history);
        },
      })
      .then(
        (): Problem[] => [],
        (error: unknown) => (shown && isLeadlineError(error) ? error.problems : Promise.reject(error)),
      );
    for (;;) {
      const problems = await Promise.race([applying, sleep(300, undefined)]);
      if (problems && shown) return { plan: shown, problems };
      await Promise.all([...replacing].map(finishDeletion));
    }
  }

  return {
    cluster,
    historyOf,
    read,
    plan: (manifests, options) => tool.plan({ ...optionsFor(manifests), ...options }),
    apply: applyAll,
    async clear() {
      await Promise.all(histories.map(({ address }) => cluster.delete(address, { gracePeriodSeconds: 0 })));
      await Promise.all([...(await read()).keys()].map(finishDeletion));
    },
  };
}
