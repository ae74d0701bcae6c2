import { beforeAll, describe, expect, test } from "vitest";
import { freshNamespace, kubectl, tryKubectl } from "../support/cluster.ts";
import { eventually } from "../support/run.ts";

let namespace: string;
beforeAll(async () => {
  namespace = await freshNamespace();
});

const k = (...args: string[]) => kubectl(args, { namespace });
const read = (object: string, path: string) => k("get", object, `-ojsonpath={${path}}`);
const becomes = (object: string, path: string, value: string) =>
  k("wait", object, `--for=jsonpath={${path}}=${value}`, "--timeout=60s");
const create = (apiVersion: string, kind: string, metadata: object, spec: object) =>
  kubectl(["create", "-f", "-"], { namespace, stdin: JSON.stringify({ apiVersion, kind, metadata, spec }) });
const containers = [{ name: "app", image: "app:1" }];
const pod = (name: string, annotations: Record<string, string>) =>
  create("v1", "Pod", { name, annotations }, { containers });
const STATUS = "sandbox.leadline/status";
const READY = '.status.conditions[?(@.type=="Ready")].status';

describe.concurrent("the simulated node", () => {
  test("rolls a Deployment out, gives its Service endpoints and an address, and lets its old pods go", async () => {
    await k("create", "deployment", "web", "--image=app:1", "--replicas=2");
    await k("expose", "deployment", "web", "--port=80", "--type=LoadBalancer");
    await k("set", "image", "deployment/web", "app=app:2");
    await k("rollout", "status", "deployment/web", "--timeout=60s");
    const images = () => k("get", "pods", "-lapp=web", "-ojsonpath={..spec.containers[0].image}");
    await eventually("only new pods", async () => (await images()) === "app:2 app:2");
    await eventually("endpoints", async () => /^10\S+ 10\S+$/.test(await read("endpoints/web", "..addresses[*].ip")));
    expect(await read("service/web", ".status.loadBalancer.ingress[0].ip")).toMatch(/^192\.0\.2\./);
  });

  test("runs a DaemonSet", async () => {
    const labels = { app: "agent" };
    const template = { metadata: { labels }, spec: { containers } };
    await create("apps/v1", "DaemonSet", { name: "agent" }, { selector: { matchLabels: labels }, template });
    await becomes("daemonset/agent", ".status.numberAvailable", "1");
    expect(await read("daemonset/agent", ".status.desiredNumberScheduled")).toBe("1");
  });

  test.each([
    ["passes", {}, "Complete"],
    ["fails", { [STATUS]: "failed" }, "Failed"],
  ])("ends a Job that %s", async (name, annotations, condition) => {
    const template = { metadata: { annotations }, spec: { containers, restartPolicy: "Never" } };
    await create("batch/v1", "Job", { name }, { backoffLimit: 0, template });
    expect(await k("wait", `job/${name}`, `--for=condition=${condition}`, "--timeout=60s")).toContain("condition met");
  });

  test("binds, grows and reclaims a claim", async () => {
    const asking = (storage: string) => ({ accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } });
    await create("v1", "PersistentVolumeClaim", { name: "data" }, asking("1Gi"));
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
    await create("v1", "Pod", { name: "db" }, { containers, volumes });
    await becomes("pod/db", ".status.phase", "Running");
    await k("patch", "pvc/data", "-p", JSON.stringify({ spec: asking("2Gi") }));
    await becomes("pvc/data", ".status.capacity.storage", "2Gi");
    const volume = `pv/${await read("pvc/data", ".spec.volumeName")}`;
    expect(await read(volume, ".spec.capacity.storage")).toBe("2Gi");
    await k("delete", "pod/db", "pvc/data");
    await eventually("the volume to go", async () => (await k("get", volume, "--ignore-not-found")) === "");
  });

  test("holds a pod unready until its annotation goes", async () => {
    await pod("held", { [STATUS]: "unready" });
    await becomes("pod/held", ".status.phase", "Running");
    expect(await read("pod/held", READY)).toBe("False");
    await k("annotate", "pod/held", `${STATUS}-`);
    await k("wait", "pod/held", "--for=condition=Ready", "--timeout=60s");
  });

  test("makes a pod ready after its delay", async () => {
    await pod("slow", { "sandbox.leadline/delay": "2s" });
    await k("wait", "pod/slow", "--for=condition=Ready", "--timeout=60s");
    const times = await read(
      "pod/slow",
      '.status.startTime} {.status.conditions[?(@.type=="Ready")].lastTransitionTime',
    );
    const [started = 0, ready = 0] = times.split(" ").map(Date.parse);
    expect(ready - started).toBeGreaterThanOrEqual(1000);
  });

  test("reports a recorded status", async () => {
    const waiting = { ...containers[0], state: { waiting: { reason: "ImagePullBackOff" } } };
    await pod("recorded", { [STATUS]: JSON.stringify({ phase: "Pending", containerStatuses: [waiting] }) });
    await becomes("pod/recorded", "..waiting.reason", "ImagePullBackOff");
    expect(await k("get", "pod/recorded")).toContain("ImagePullBackOff");
  });

  test.each([
    ["typo", "redy", "one of pending, unready"],
    ["refused", '{"podIP":"nowhere"}', "nowhere"],
  ])("says what is wrong with a status that is %s", async (name, status, message) => {
    await pod(name, { [STATUS]: status });
    await becomes(`pod/${name}`, ".status.reason", "InvalidSandboxStatus");
    expect(await read(`pod/${name}`, ".status.message")).toContain(message);
  });

  test("has no address for the API server to dial", async () => {
    await pod("quiet", {});
    await becomes("pod/quiet", ".status.phase", "Running");
    expect((await tryKubectl(["logs", "quiet"], { namespace })).stderr).toContain("no preferred addresses found");
  });
});
