/** Rollouts that the real node runs through the command, and whose recordings `npm test` replays. */
import type { Manifest } from "../../src/object/manifest.ts";
import * as make from "./manifests.ts";
import { configMap, daemonSet, deployment, httpProbe, job, quota, SERVE, statefulSet } from "./manifests.ts";

export interface Scenario {
  name: string;
  /** An earlier deploy, which has `settle` seconds to run. */
  before?: { objects: Manifest[]; settle: number };
  /** The last is the one that is waited for. */
  objects: Manifest[];
  /** What the failure must say. A scenario without it must become ready. */
  fails?: RegExp;
  /** What the failure must quote of the container's output. */
  quotes?: string;
}

export const PASSWORD = "correct-horse-battery";

const CRASH = 'echo "starting"; echo "cannot reach the database" >&2; exit 3';
const quotes = "cannot reach the database";
const key = (name: string) => ({
  env: [{ name: "MODE", valueFrom: { configMapKeyRef: { name: "settings", key: name } } }],
});
const mounting = (volume: object): make.Pods => ({
  pod: { volumes: [{ name: "data", ...volume }] },
  container: { volumeMounts: [{ name: "data", mountPath: "/data" }] },
});
const secret = make.object("v1", "Secret", "db", { stringData: { PASSWORD } });
const ready = { readinessProbe: httpProbe("/", { periodSeconds: 1 }) };
const v2 = { image: "localhost/web:v2" };

const FAILURES: Scenario[] = [
  {
    name: "crash-loop",
    before: { objects: [deployment()], settle: 8 },
    objects: [deployment({ script: CRASH })],
    fails: /container app of pod web-\S+ is in a crash loop .* exits with code 3/,
    quotes,
  },
  {
    name: "crash-loop-that-logs-a-secret",
    objects: [
      secret,
      deployment({
        script: 'echo "login with $PASSWORD refused"; exit 1',
        container: { envFrom: [{ secretRef: { name: "db" } }] },
      }),
    ],
    fails: /crash loop/,
    quotes: "login with [secret] refused",
  },
  {
    name: "crash-after-seeming-ready",
    objects: [deployment({ script: `sleep 1; ${CRASH}` })],
    fails: /crash loop/,
    quotes,
  },
  {
    name: "out-of-memory",
    objects: [
      deployment({ script: "exec tail /dev/zero", container: { ...ready, resources: { limits: { memory: "24Mi" } } } }),
    ],
    fails: /OOMKilled/,
  },
  {
    name: "init-container-crash",
    objects: [
      statefulSet({ pod: { initContainers: [{ name: "setup", image: make.IMAGE, command: ["sh", "-c", CRASH] }] } }),
    ],
    fails: /init container setup of pod web-0 is in a crash loop/,
    quotes,
  },
  {
    name: "no-such-command",
    objects: [daemonSet({ container: { command: ["/bin/serve"] } })],
    fails: /cannot run its command/,
    quotes: "/bin/serve: no such file or directory",
  },
  {
    name: "bad-image",
    objects: [deployment({ container: { image: "localhost:5000/web:typo" } })],
    fails: /cannot get its image localhost:5000\/web:typo .*not found/,
  },
  {
    name: "invalid-image-name",
    objects: [make.pod({ container: { image: "localhost/WEB::1" } })],
    fails: /InvalidImageName/,
  },
  {
    name: "missing-config-map-key",
    objects: [configMap({ mode: "fast" }), deployment({ container: key("mood") })],
    fails: /couldn't find key mood in ConfigMap \S+\/settings/,
  },
  {
    name: "missing-config-map-volume",
    objects: [deployment(mounting({ configMap: { name: "absent" } }))],
    fails: /configmap "absent" not found/,
  },
  {
    name: "missing-secret",
    objects: [job({ script: "true", container: { envFrom: [{ secretRef: { name: "absent" } }] } })],
    fails: /secret "absent" not found/,
  },
  {
    name: "root-not-allowed",
    objects: [deployment({ pod: { securityContext: { runAsNonRoot: true } } })],
    fails: /cannot start \(CreateContainerConfigError\)/,
    quotes: "runAsNonRoot",
  },
  {
    name: "unschedulable",
    objects: [deployment({ container: { resources: { requests: { cpu: "900" } } } })],
    fails: /is unschedulable: 0\/1 nodes are available: 1 Insufficient cpu/,
  },
  {
    name: "exceeded-quota",
    before: { objects: [quota({ pods: "1" })], settle: 5 },
    objects: [quota({ pods: "1" }), deployment({ spec: { replicas: 2 } })],
    fails: /exceeded quota: small, requested: pods=1, used: pods=1, limited: pods=1/,
  },
  {
    name: "exceeded-quota-of-a-stateful-set",
    before: { objects: [quota({ pods: "1" })], settle: 5 },
    objects: [quota({ pods: "1" }), statefulSet({ spec: { replicas: 2 } })],
    fails: /exceeded quota: small/,
  },
  {
    name: "failing-readiness-probe",
    objects: [deployment({ container: { readinessProbe: httpProbe("/healthz") } })],
    fails: /is failing its readiness probe \(GET \/healthz on port 8080\)/,
    quotes: "statuscode: 404",
  },
  {
    name: "failing-startup-probe",
    objects: [deployment({ container: { startupProbe: httpProbe("/healthz", { periodSeconds: 2 }) } })],
    fails: /failing its startup probe/,
    quotes: "statuscode: 404",
  },
  {
    name: "failed-job",
    objects: [job({ script: CRASH, spec: { backoffLimit: 1 } })],
    fails: /BackoffLimitExceeded.*exited with code 3/,
    quotes,
  },
  {
    name: "failed-job-that-removes-itself",
    objects: [job({ script: CRASH, spec: { backoffLimit: 0, ttlSecondsAfterFinished: 0 } })],
    fails: /BackoffLimitExceeded/,
  },
];

const SUCCESSES: Scenario[] = [
  {
    name: "rolling-update",
    before: { objects: [deployment({ container: ready, spec: { replicas: 2 } })], settle: 12 },
    objects: [deployment({ container: { ...ready, ...v2 }, spec: { replicas: 2 } })],
  },
  {
    name: "fix-for-a-crash-loop",
    before: { objects: [deployment({ script: CRASH, container: ready })], settle: 50 },
    objects: [deployment({ script: `sleep 15; ${SERVE}`, container: ready })],
  },
  {
    name: "fix-for-a-missing-key",
    before: { objects: [configMap({}), deployment({ container: key("mode") })], settle: 15 },
    objects: [configMap({ mode: "fast" }), deployment({ container: key("mode") })],
  },
  {
    name: "one-restart",
    objects: [deployment({ ...mounting({ emptyDir: {} }), script: `mkdir /data/once && exit 1; ${SERVE}` })],
  },
  {
    name: "slow-start",
    objects: [
      deployment({
        script: `sleep 50; ${SERVE}`,
        container: { startupProbe: httpProbe("/", { periodSeconds: 2, failureThreshold: 45 }) },
      }),
    ],
  },
  {
    name: "update-with-no-room-for-its-surge",
    before: { objects: [quota({ pods: "3" }), deployment({ spec: { replicas: 2 } })], settle: 15 },
    objects: [
      quota({ pods: "3" }),
      deployment({
        script: `sleep 40; ${SERVE}`,
        container: { readinessProbe: httpProbe("/", { periodSeconds: 1, failureThreshold: 60 }) },
        spec: { replicas: 2, strategy: { rollingUpdate: { maxSurge: 2, maxUnavailable: 0 } } },
      }),
    ],
  },
  {
    name: "partitioned-update",
    before: { objects: [statefulSet({ spec: { replicas: 2 } })], settle: 15 },
    objects: [
      statefulSet({ container: v2, spec: { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } } }),
    ],
  },
  {
    name: "daemon-set-update",
    before: { objects: [daemonSet()], settle: 10 },
    objects: [daemonSet({ container: { ...ready, ...v2 } })],
  },
  {
    name: "job-that-succeeds-on-a-retry",
    objects: [
      job({
        ...mounting({ emptyDir: {} }),
        script: "echo >> /data/tries; [ $(wc -l < /data/tries) = 3 ]",
        pod: { restartPolicy: "OnFailure", volumes: [{ name: "data", emptyDir: {} }] },
      }),
    ],
  },
  { name: "job-that-removes-itself", objects: [job({ script: "true", spec: { ttlSecondsAfterFinished: 0 } })] },
];

export const SCENARIOS = [...FAILURES, ...SUCCESSES];
