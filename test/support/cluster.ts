/** For `*.cluster.test.ts` (controllers, no node) and `*.node.test.ts` (a simulated node too). */
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inject } from "vitest";
import { connect } from "../../src/cluster/connect.ts";
import { type Sandbox, type SandboxOptions, startSandbox } from "../../src/sandbox/start.ts";
import { eventually, must, type Result, type RunOptions, run, scratchFolder } from "./run.ts";
import { tool } from "./tools.ts";

/** The sandbox that this file shares with others. Keep to your own namespaces and names in it. */
export function sharedSandbox(): { kubeconfig: string; server: string; version: string; tools: string } {
  const sandbox = inject("sandbox");
  if (!sandbox) throw new Error("Only *.cluster.test.ts and *.node.test.ts files have a sandbox.");
  return sandbox;
}

/** Whether the tests run on this minor version of Kubernetes, or on a later one. */
export function isAtLeast(version: string): boolean {
  return sharedSandbox().version.localeCompare(version, "en", { numeric: true }) >= 0;
}

/** The path of an administrator's kubeconfig for the shared sandbox. */
export function sharedKubeconfig(): string {
  return sharedSandbox().kubeconfig;
}

/** A sandbox of the test's own, with no node unless asked. The caller stops it. */
export function privateSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  return startSandbox({ version: process.env.LEADLINE_TEST_KUBERNETES || undefined, node: false, ...options });
}

export function uniqueName(prefix = "test"): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}

export interface KubectlOptions extends RunOptions {
  /** The shared sandbox's by default. */
  kubeconfig?: string;
  namespace?: string;
}

function kubectlArguments(args: string[], { kubeconfig = sharedKubeconfig(), namespace }: KubectlOptions): string[] {
  return ["--kubeconfig", kubeconfig, ...(namespace ? ["--namespace", namespace] : []), ...args];
}

/** Runs kubectl, which must succeed, and gives its standard output. */
export async function kubectl(args: string[], options: KubectlOptions = {}): Promise<string> {
  return must(await tool("kubectl"), kubectlArguments(args, options), options);
}

/** Runs kubectl where it may fail. */
export async function tryKubectl(args: string[], options: KubectlOptions = {}): Promise<Result> {
  return run(await tool("kubectl"), kubectlArguments(args, options), options);
}

/** What the controllers put into each namespace, some moments after it is made. */
const FURNITURE = [
  { resource: { apiVersion: "v1", kind: "ServiceAccount", plural: "serviceaccounts" }, name: "default" },
  { resource: { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" }, name: "kube-root-ca.crt" },
];

/** Makes a namespace. In the shared sandbox, the controllers have finished with it by the time this returns. */
export async function makeNamespace(namespace: string, kubeconfig = sharedKubeconfig()): Promise<void> {
  const cluster = await connect({ kubeconfig });
  try {
    const made = await cluster.create(
      { resource: { apiVersion: "v1", kind: "Namespace", plural: "namespaces" } },
      { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
      { manager: "kubectl-create" },
    );
    if (!made.ok) throw new Error(made.refusal.message);
    if (kubeconfig !== inject("sandbox")?.kubeconfig) return;
    for (const piece of FURNITURE) await eventually(piece.name, () => cluster.get({ ...piece, namespace }));
  } finally {
    cluster.close();
  }
}

/** Makes a namespace, and gives its name. */
export async function freshNamespace(prefix = "test", kubeconfig = sharedKubeconfig()): Promise<string> {
  const name = uniqueName(prefix);
  await makeNamespace(name, kubeconfig);
  return name;
}

/** A copy of a sandbox's kubeconfig with another default namespace, token or server address. */
export function kubeconfigWith(
  changes: { namespace?: string; token?: string; server?: string },
  kubeconfig = sharedKubeconfig(),
): string {
  let text = readFileSync(kubeconfig, "utf8");
  if (changes.token) text = text.replace(/token: .*/, `token: "${changes.token}"`);
  if (changes.server) text = text.replace(/server: .*/, `server: ${changes.server}`);
  if (changes.namespace) text = `${text.replace(/ +namespace: .*\n/, "")}      namespace: ${changes.namespace}\n`;
  const path = join(scratchFolder(), "kubeconfig");
  writeFileSync(path, text, { mode: 0o600 });
  return path;
}

export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

/** The server authorizes from a cache, which learns of a role and its binding some moments after they are made. */
async function untilGranted(kubeconfig: string, rules: (Rule & { namespace?: string })[]): Promise<void> {
  for (const { apiGroups, resources, verbs, resourceNames, namespace } of rules) {
    const resource = { apiVersion: `${apiGroups[0]}/v1`, kind: "", plural: resources[0] ?? "" };
    await eventually(`the right to ${verbs[0]} ${resource.plural}`, async () => {
      // A connection remembers its answers.
      const user = await connect({ kubeconfig });
      return user.can(verbs[0] ?? "", { resource, namespace, name: resourceNames?.[0] }).finally(() => user.close());
    });
  }
}

/** The kubeconfig of a new user who already has just `rules` in `namespace`, and `clusterRules` everywhere. */
export async function limitedKubeconfig(options: {
  namespace: string;
  rules?: Rule[];
  clusterRules?: Rule[];
  kubeconfig?: string;
}): Promise<string> {
  const { namespace, rules = [], clusterRules = [], kubeconfig = sharedKubeconfig() } = options;
  const name = uniqueName("limited");
  const apiGroup = "rbac.authorization.k8s.io";
  const common = { apiVersion: `${apiGroup}/v1`, metadata: { name } };
  const subjects = [{ kind: "ServiceAccount", namespace, name }];
  const grant = (kind: string, granted: Rule[]) => [
    { ...common, kind, rules: granted },
    { ...common, kind: `${kind}Binding`, subjects, roleRef: { apiGroup, kind, name } },
  ];
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } };
  const items = [account, ...grant("Role", rules), ...grant("ClusterRole", clusterRules)];
  const stdin = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  await kubectl(["create", "--validate=false", "-f", "-"], { kubeconfig, namespace, stdin });
  const token = (await kubectl(["create", "token", name], { kubeconfig, namespace })).trim();
  const limited = kubeconfigWith({ namespace, token }, kubeconfig);
  // A role takes hold whole, so one of its rules tells of all.
  await untilGranted(limited, [
    ...rules.slice(0, 1).map((rule) => ({ ...rule, namespace })),
    ...clusterRules.slice(0, 1),
  ]);
  return limited;
}
