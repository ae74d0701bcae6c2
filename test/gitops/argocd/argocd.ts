/** The real Argo CD, as plain processes against a sandbox. Call `isolate` first. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Cluster } from "../../../src/cluster/cluster.ts";
import { connect } from "../../../src/cluster/connect.ts";
import { resourceOf } from "../../../src/cluster/discovery.ts";
import { standInDefinition, waitForDefinitions } from "../../../src/gitops/sync/destination/definitions.ts";
import { dig, type JsonObject, listAt, textAt } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { withValue } from "../../../src/object/path.ts";
import { type SandboxOptions, startSandbox } from "../../../src/sandbox/start.ts";
import { supervise } from "../../../src/sandbox/supervise.ts";

export const ARGO_API = "argoproj.io/v1alpha1";
export const IN_CLUSTER = "https://kubernetes.default.svc";
export const APPLICATIONS = {
  resource: { apiVersion: ARGO_API, kind: "Application", plural: "applications" },
  namespace: "argocd",
};
export const TESTER = { manager: "tester" };

export interface ArgoCd {
  cluster: Cluster;
  /** Has the logs. */
  folder: string;
  apply(object: Manifest): Promise<void>;
  remove(object: Manifest): Promise<void>;
  /** Asks about the Applications until the answer is that none is pending. */
  until(pending: (apps: Manifest[]) => string[] | Promise<string[]>, pollMs?: number): Promise<Manifest[]>;
  stop(): Promise<void>;
}

/** How long the same apps may stay pending. */
const STALLED_MS = 180_000;

export function accepted(answer: Answer<unknown>): void {
  if (!answer.ok) throw new Error(answer.refusal.message);
}

export async function startArgoCd(options: SandboxOptions & { applicationSets?: boolean }): Promise<ArgoCd> {
  const sandbox = await startSandbox(options);
  const cluster = await connect({ kubeconfig: sandbox.kubeconfig });
  async function addressOf(object: Manifest) {
    const resource =
      resourceOf(await cluster.discovery(), object) ?? resourceOf(await cluster.discovery({ refresh: true }), object);
    if (!resource) throw new Error(`The sandbox does not serve ${object.kind}.`);
    return { resource, namespace: object.metadata.namespace, name: object.metadata.name };
  }
  const apply = async (object: Manifest) =>
    accepted(await cluster.apply(await addressOf(object), object, { ...TESTER, force: true }));

  await install(cluster, apply);
  const programs = run(sandbox.folder, sandbox.kubeconfig, options.applicationSets === true);
  return {
    cluster,
    folder: sandbox.folder,
    apply,
    remove: async (object) => accepted(await cluster.delete(await addressOf(object), {})),
    async until(pending, pollMs = 1000) {
      for (let [last, since] = ["", Date.now()]; ; await sleep(pollMs)) {
        const dead = programs.find(({ running }) => !running);
        if (dead) throw new Error(`${dead.name} stopped:\n${dead.lastLines()}`);
        const apps = await cluster.list(APPLICATIONS);
        const names = await pending(apps);
        if (names.length === 0) return apps;
        if (names.join() !== last) [last, since] = [names.join(), Date.now()];
        const states = apps
          .filter(({ metadata }) => names.includes(metadata.name))
          .map((app) => textAt(app, "status.operationState.message"));
        if (Date.now() - since > STALLED_MS)
          throw new Error(`Argo CD does not finish with ${last}: ${states.join("; ")}`);
      }
    },
    async stop() {
      await Promise.all(programs.map((program) => program.stop()));
      cluster.close();
      await sandbox.stop();
    },
  };
}

/** CRDs with no schema serve Argo CD as well as its own. */
async function install(cluster: Cluster, apply: (object: Manifest) => Promise<void>): Promise<void> {
  const object = (apiVersion: string, kind: string, name: string, rest: JsonObject = {}): Manifest => ({
    apiVersion,
    kind,
    metadata: { name, namespace: "argocd", labels: { "app.kubernetes.io/part-of": "argocd" } },
    ...rest,
  });
  const definitions = ["Application", "AppProject", "ApplicationSet"].map((kind) => {
    const definition = standInDefinition([object(ARGO_API, kind, "any")]);
    return kind === "ApplicationSet"
      ? withValue(definition, ["spec", "versions", 0, "subresources"], { status: {} })
      : definition;
  });
  await apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "argocd" } });
  for (const definition of definitions) await apply(definition);
  await waitForDefinitions(
    cluster,
    definitions.map(({ metadata }) => metadata.name),
  );
  await apply(object("v1", "ConfigMap", "argocd-cm"));
  await apply(object("v1", "Secret", "argocd-secret", { stringData: { "server.secretkey": crypto.randomUUID() } }));
  const spec = {
    sourceRepos: ["*"],
    destinations: [{ server: "*", namespace: "*" }],
    clusterResourceWhitelist: [{ group: "*", kind: "*" }],
  };
  await apply(object(ARGO_API, "AppProject", "default", { spec }));
}

function run(sandbox: string, kubeconfig: string, hasApplicationSets: boolean) {
  const config = join(sandbox, "argocd.kubeconfig");
  writeFileSync(config, `${readFileSync(kubeconfig, "utf8")}      namespace: argocd\n`, { mode: 0o600 });
  const redis = "--redis=127.0.0.1:6379";
  const servers = {
    "repo-server": ["--address=127.0.0.1", "--metrics-address=127.0.0.1", redis],
    "application-controller": [
      redis,
      "--repo-server=127.0.0.1:8081",
      "--commit-server=127.0.0.1:8086",
      "--app-resync=0",
    ],
    ...(hasApplicationSets && {
      "applicationset-controller": [
        "--argocd-repo-server=127.0.0.1:8081",
        "--probe-addr=127.0.0.1:8091",
        "--metrics-addr=127.0.0.1:8092",
        "--webhook-addr=127.0.0.1:8093",
      ],
    }),
  };
  const started = Object.entries(servers).map(([name, args]) => {
    const folder = join(sandbox, name);
    mkdirSync(folder);
    return supervise("argocd", [...args, "--loglevel=warn"], folder, {
      PATH: process.env.PATH,
      HOME: folder,
      TMPDIR: folder,
      KUBECONFIG: config,
      GOGC: process.env.GOGC,
      ARGOCD_BINARY_NAME: `argocd-${name}`,
      ARGOCD_FAKE_IN_CLUSTER: "true",
      ARGOCD_GPG_ENABLED: "false",
      ARGOCD_SYNC_WAVE_DELAY: "1",
      ARGOCD_PLUGINSOCKFILEPATH: folder,
      ARGOCD_TLS_DATA_PATH: folder,
      ARGOCD_SSH_DATA_PATH: folder,
      ARGOCD_ASK_PASS_SOCK: "ask-pass.sock",
    });
  });
  return [
    supervise("redis-server", ["--bind", "127.0.0.1", "--save", ""], sandbox, { PATH: process.env.PATH }),
    ...started,
  ];
}

/** Whether Argo CD has compared the app with `revision`, and has no sync of it to start or finish. */
export function isSettled(app: Manifest | undefined, revision?: string): boolean {
  const compared = textAt(app, "status.sync.comparedTo.source.targetRevision");
  const isCompared = revision ? compared === revision : textAt(app, "status.sync.status") === "Synced";
  const isBusy = dig(app, "operation") !== undefined || textAt(app, "status.operationState.phase") === "Running";
  return isCompared && !isBusy && !app?.metadata.deletionTimestamp;
}

/** Why the app has failed at `revision`, if it has. */
export function failureOf(app: Manifest, revision: string): string | undefined {
  const operation = dig(app, "status.operationState");
  const hasFailed =
    textAt(operation, "operation.sync.revision") === revision && textAt(operation, "phase") !== "Succeeded";
  const error = listAt(app, "status.conditions").find((condition) => textAt(condition, "type")?.endsWith("Error"));
  return textAt(hasFailed ? operation : error, "message");
}
