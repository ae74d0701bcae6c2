/** How each program of the control plane is run. Paths are relative to the sandbox's folder, where they all start. */
import { SYSTEM, writePrivate } from "./credentials.ts";
import { hostGuardArguments, unsafeControllers } from "./host-guard.ts";

/**
 * Socket files in the private folder, so that no other user reaches etcd. It wants their names in the form of a host
 * and a port. They are relative because a socket's path may have only about a hundred bytes.
 */
const ETCD_CLIENTS = "unix://etcd.sock:1";
const ETCD_PEERS = "unix://etcd.sock:2";
export const ETCD_SOCKET = "etcd.sock:1";

/**
 * The whole environment of each program, so that no `ETCD_*` variable or kubeconfig of the user's reaches it.
 * Go sends all but loopback to the proxy, and nothing can listen on port 0: a webhook's URL cannot lead off the machine.
 */
export const ENVIRONMENT = {
  HTTPS_PROXY: "http://127.0.0.1:0",
  HTTP_PROXY: "http://127.0.0.1:0",
  // Trades some memory for less work, most of all at start-up.
  GOGC: "200",
  // etcd 3.4 refuses to start on Arm without it.
  ...(process.arch === "arm64" && { ETCD_UNSUPPORTED_ARCH: "arm64" }),
};

/** Calls to Services, pods and nodes go to a socket that does not exist, and so fail at once. */
const EGRESS = {
  apiVersion: "apiserver.k8s.io/v1beta1",
  kind: "EgressSelectorConfiguration",
  egressSelections: [
    { name: "cluster", connection: { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: "nowhere.sock" } } } },
  ],
};

const AUDIT = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "None", users: [SYSTEM, "system:apiserver"] }, { level: "Metadata" }],
};

/** Writes the files that the API server's arguments name, credentials aside. */
export function writeConfiguration(folder: string): void {
  writePrivate(folder, "egress.json", JSON.stringify(EGRESS));
  writePrivate(folder, "audit.json", JSON.stringify(AUDIT));
}

export const ETCD_ARGUMENTS = [
  "--data-dir=etcd",
  "--unsafe-no-fsync",
  "--enable-grpc-gateway=false",
  // A copied object is stored as JSON, which is larger than the form in which its cluster kept it.
  "--max-request-bytes=10485760",
  // A lone member has nobody to wait for before it elects itself.
  "--heartbeat-interval=50",
  "--election-timeout=250",
  `--listen-client-urls=${ETCD_CLIENTS}`,
  `--advertise-client-urls=${ETCD_CLIENTS}`,
  `--listen-peer-urls=${ETCD_PEERS}`,
  `--initial-advertise-peer-urls=${ETCD_PEERS}`,
  `--initial-cluster=default=${ETCD_PEERS}`,
];

/** How the API server differs from the sandbox's usual one, so as to be like another cluster's. */
export interface ServerSettings {
  /** One CIDR for each IP family, the primary first. */
  serviceRanges?: string[];
  nodePorts?: { first: number; last: number };
  featureGates?: Record<string, boolean>;
  /** The `apiVersion`s to serve that are off by default. */
  apiVersions?: string[];
  /** Whether a pod needs its ServiceAccount to exist. By default it does if the controllers run, which make `default`. */
  checksAccounts?: boolean;
  /** Whether admission webhooks are called. By default they are, and the call fails unless it is to loopback. */
  callsWebhooks?: boolean;
}

export function apiServerArguments(
  port: number,
  options: ServerSettings & { version: string; controllers: boolean; audit: boolean },
): string[] {
  const { serviceRanges = ["10.96.0.0/16"], nodePorts, featureGates = {}, apiVersions = [] } = options;
  const { checksAccounts = options.controllers, callsWebhooks = true } = options;
  const list = (flag: string, items: string[]): string[] => (items.length > 0 ? [`${flag}=${items.join(",")}`] : []);
  return [
    `--etcd-servers=${ETCD_CLIENTS}`,
    // etcd 3.4 sends no watch progress: with the cache on, a watch can fail with a 504.
    "--watch-cache=false",
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    `--secure-port=${port}`,
    "--endpoint-reconciler-type=none",
    "--egress-selector-config-file=egress.json",
    "--tls-cert-file=serving.crt",
    "--tls-private-key-file=serving.key",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--allow-privileged",
    "--profiling=false",
    "--service-account-key-file=accounts.key",
    "--service-account-signing-key-file=accounts.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    ...list("--service-cluster-ip-range", serviceRanges),
    ...(nodePorts ? [`--service-node-port-range=${nodePorts.first}-${nodePorts.last}`] : []),
    ...hostGuardArguments(options.version),
    ...list(
      "--feature-gates",
      Object.entries(featureGates).map(([name, isOn]) => `${name}=${isOn}`),
    ),
    ...list(
      "--runtime-config",
      apiVersions.map((apiVersion) => `${apiVersion}=true`),
    ),
    ...list("--disable-admission-plugins", [
      ...(checksAccounts ? [] : ["ServiceAccount"]),
      ...(callsWebhooks ? [] : ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"]),
    ]),
    ...(options.audit ? ["--audit-policy-file=audit.json", "--audit-log-path=audit.log"] : []),
  ];
}

const CLIENT = ["--kubeconfig=system.kubeconfig", "--leader-elect=false", "--secure-port=0"];

/** Ten times the usual rate of requests, so that a rehearsal is over sooner. */
const HIGH_RATE = ["--kube-api-qps=200", "--kube-api-burst=400"];

export function controllerArguments({ version, highRate }: { version: string; highRate: boolean }): string[] {
  // The simulated node sends no heartbeats, and must not be declared lost for that.
  const off = ["nodelifecycle", ...unsafeControllers(version)];
  return [
    ...CLIENT,
    `--controllers=*,${off.map((name) => `-${name}`).join(",")}`,
    "--service-account-private-key-file=accounts.key",
    "--root-ca-file=ca.crt",
    "--flex-volume-plugin-dir=plugins",
    ...(highRate ? HIGH_RATE : []),
  ];
}

export const SCHEDULER_ARGUMENTS = [...CLIENT, ...HIGH_RATE];
