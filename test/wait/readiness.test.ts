import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { whyNotGone } from "../../src/kinds/readiness/assess.ts";
import { readinessOf, waitAnnotationProblem } from "../../src/kinds/readiness/readiness.ts";
import type { Json, JsonObject } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";

const VERSIONS: Record<string, string> = {
  Deployment: "apps/v1",
  StatefulSet: "apps/v1",
  DaemonSet: "apps/v1",
  ReplicaSet: "apps/v1",
  Job: "batch/v1",
  Pod: "v1",
  PersistentVolumeClaim: "v1",
  Service: "v1",
  Secret: "v1",
  CustomResourceDefinition: "apiextensions.k8s.io/v1",
  APIService: "apiregistration.k8s.io/v1",
  Widget: "example.com/v1",
};

function live(kind: string, spec: JsonObject, status: JsonObject, wait?: string): Manifest {
  const metadata = {
    name: "a",
    generation: 2,
    annotations: wait === undefined ? undefined : { "leadline/wait": wait },
  };
  return { apiVersion: VERSIONS[kind] ?? "", kind, metadata, spec, status: { observedGeneration: 2, ...status } };
}

function verdict(object: Manifest): string {
  const readiness = readinessOf(object);
  return readiness.state === "ready" ? "ready" : `${readiness.state}: ${readiness.message}`;
}

const is = (type: string, status: string, more: JsonObject = {}) => ({ conditions: [{ type, status, ...more }] });
const three = { replicas: 3 };
const all = { replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3 };
const rolling = { ...all, currentRevision: "a", updateRevision: "b" };
const partition = (at: number) => ({ ...three, updateStrategy: { rollingUpdate: { partition: at } } });
const onDelete = { ...three, updateStrategy: { type: "OnDelete" } };
const nodes = { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2, numberReady: 2 };
const late = is("Progressing", "False", { reason: "ProgressDeadlineExceeded" });
const UNSEEN = "waiting: its controller has yet to see this change";

test.for<[string, JsonObject, JsonObject, string]>([
  ["Deployment", three, all, "ready"],
  ["Deployment", { replicas: 0 }, {}, "ready"],
  ["Deployment", { replicas: 0 }, { observedGeneration: undefined }, UNSEEN],
  ["Deployment", three, { ...all, ...late, observedGeneration: 1 }, UNSEEN],
  ["Deployment", three, { ...all, updatedReplicas: 1 }, "waiting: 1 of 3 pods are updated"],
  ["Deployment", three, { ...all, replicas: 4 }, "waiting: its new pods have yet to take over"],
  [
    "Deployment",
    three,
    { ...all, replicas: 4, readyReplicas: 4, availableReplicas: 4 },
    "waiting: 1 old pod has yet to stop",
  ],
  ["Deployment", { replicas: 1 }, all, "waiting: 2 extra pods have yet to stop"],
  ["Deployment", three, { ...all, availableReplicas: 2 }, "waiting: 2 of 3 pods are ready"],
  ["Deployment", three, late, "failed: it made no progress for 600 s, its progressDeadlineSeconds"],
  ["Deployment", { ...three, paused: true }, { ...all, updatedReplicas: 0 }, "ready"],
  ["StatefulSet", partition(0), { ...rolling, updatedReplicas: 2 }, "waiting: 2 of 3 pods are updated"],
  ["StatefulSet", partition(2), { ...rolling, updatedReplicas: 1 }, "ready"],
  ["StatefulSet", partition(9), { ...rolling, updatedReplicas: 0 }, "ready"],
  ["StatefulSet", partition(2), { ...rolling, readyReplicas: 2 }, "waiting: 2 of 3 pods are ready"],
  ["StatefulSet", partition(0), { ...all, replicas: 4 }, "waiting: 1 extra pod has yet to stop"],
  ["StatefulSet", three, rolling, "waiting: its controller has yet to finish the update"],
  ["StatefulSet", onDelete, { ...rolling, updatedReplicas: 0 }, "ready"],
  ["DaemonSet", {}, nodes, "ready"],
  ["DaemonSet", {}, { desiredNumberScheduled: 0 }, "ready"],
  ["DaemonSet", {}, { desiredNumberScheduled: 0, observedGeneration: undefined }, UNSEEN],
  ["DaemonSet", {}, { ...nodes, updatedNumberScheduled: 1 }, "waiting: 1 of 2 pods are updated"],
  ["DaemonSet", {}, { ...nodes, numberAvailable: 1 }, "waiting: 1 of 2 pods are ready"],
  ["DaemonSet", onDelete, { ...nodes, updatedNumberScheduled: 0 }, "ready"],
  ["ReplicaSet", three, all, "ready"],
  ["ReplicaSet", {}, {}, "waiting: its pod is not yet ready"],
  ["Job", {}, { active: 1, failed: 2 }, "waiting: it has yet to finish, after 2 failed tries"],
  ["Job", { completions: 3 }, { succeeded: 1 }, "waiting: 1 of 3 runs are complete"],
  ["Job", {}, is("Complete", "True"), "ready"],
  ["Job", { suspend: true }, {}, "ready"],
  ["Job", {}, is("Failed", "True", { reason: "DeadlineExceeded", message: "Late" }), "failed: Late (DeadlineExceeded)"],
  ["Pod", {}, { phase: "Running", ...is("Ready", "True") }, "ready"],
  ["Pod", {}, { phase: "Running", ...is("Ready", "False") }, "waiting: it is running, but not ready"],
  ["Pod", {}, { phase: "Succeeded", ...is("Ready", "False") }, "ready"],
  ["Pod", {}, { phase: "Failed", message: "Evicted" }, "failed: Evicted"],
  ["PersistentVolumeClaim", {}, { phase: "Bound" }, "ready"],
  ["PersistentVolumeClaim", {}, { phase: "Pending" }, "waiting: it is not bound to a volume yet"],
  ["PersistentVolumeClaim", {}, { phase: "Lost" }, "failed: its volume no longer exists"],
  ["Service", { type: "NodePort" }, {}, "ready"],
  ["Service", { type: "LoadBalancer" }, {}, "waiting: its load balancer has no address yet"],
  ["Service", { type: "LoadBalancer" }, { loadBalancer: { ingress: [{ hostname: "a" }] } }, "ready"],
  ["CustomResourceDefinition", {}, {}, "waiting: it has no Established condition yet"],
  ["CustomResourceDefinition", {}, is("Established", "True"), "ready"],
  ["CustomResourceDefinition", {}, is("NamesAccepted", "False"), "failed: NamesAccepted is False"],
  ["APIService", {}, is("Available", "False", { reason: "NoPods" }), "waiting: Available is False (NoPods)"],
  ["APIService", {}, is("Available", "True"), "ready"],
  ["Widget", {}, { observedGeneration: undefined }, "ready"],
  ["Widget", {}, { observedGeneration: "7c9f" }, "ready"],
  ["Widget", {}, { observedGeneration: -1 }, UNSEEN],
  ["Widget", {}, is("Ready", "True"), "ready"],
  ["Widget", {}, is("Ready", "True", { observedGeneration: 1 }), UNSEEN],
  ["Widget", {}, is("Ready", "False", { message: "No disk" }), "waiting: Ready is False: No disk"],
  ["Widget", {}, is("Reconciling", "True"), "waiting: Reconciling is True"],
  ["Widget", {}, is("Stalled", "True"), "failed: Stalled is True"],
  ["Widget", {}, is("Stalled", "True", { observedGeneration: 1 }), UNSEEN],
])("%s with %j and %j is %s", ([kind, spec, status, expected]) => {
  expect(verdict(live(kind, spec, status))).toBe(expected);
});

test("a kind of the same name in another group follows the general rules", () => {
  expect(verdict({ ...live("Job", {}, {}), apiVersion: "batch.volcano.sh/v1alpha1" })).toBe("ready");
});

test("an object that is being deleted is not ready, a finished Job aside", () => {
  const deleted = (object: Manifest) => ({ ...object, metadata: { ...object.metadata, deletionTimestamp: "now" } });
  expect(verdict(deleted(live("Deployment", three, all)))).toBe("waiting: it is being deleted");
  expect(verdict(deleted(live("Job", {}, is("Complete", "True"))))).toBe("ready");
});

test("no status, however malformed, makes it throw", () => {
  const fields = fc.constantFrom("conditions", "phase", "replicas", "observedGeneration", "loadBalancer");
  const status = fc.dictionary(fields, fc.jsonValue() as fc.Arbitrary<Json>);
  const holds = (kind: string, fields: JsonObject) => /^(ready|waiting|failed)/.test(verdict(live(kind, {}, fields)));
  fc.assert(fc.property(fc.constantFrom(...Object.keys(VERSIONS)), status, holds), { seed: 1, numRuns: 500 });
});

describe("leadline/wait", () => {
  test.for<[string, JsonObject, string]>([
    ["skip", is("Stalled", "True"), "ready"],
    ["false", { observedGeneration: 1 }, "ready"],
    ["condition=Synced", {}, "waiting: it has no Synced condition yet"],
    ["condition=synced", is("Synced", "True"), "ready"],
    ["condition=Synced", { ...is("Synced", "True"), observedGeneration: 1 }, UNSEEN],
    ["condition=Degraded=false", is("Degraded", "False"), "ready"],
    ["condition=Synced", is("Stalled", "True"), "failed: Stalled is True"],
    ["status.phase=Running", { phase: "Pending" }, "waiting: status.phase is Pending, not Running"],
    [".status.phase=Running", { phase: "Running" }, "ready"],
    ["status.members=0", { members: 0 }, "ready"],
    ["status.up=false", { up: false }, "ready"],
    ["status.conditions[type=Up].reason=a=b", is("Up", "True", { reason: "a=b" }), "ready"],
    ["status.hosts", { hosts: [] }, "waiting: status.hosts is not set yet"],
    ["status.hosts", { hosts: ["a"] }, "ready"],
  ])("%s with %j is %s", ([wait, status, expected]) => {
    expect(waitAnnotationProblem(live("Widget", {}, status, wait))).toBeUndefined();
    expect(verdict(live("Widget", {}, status, wait))).toBe(expected);
  });

  test.for([
    "",
    "skipp",
    "Ready",
    "condition",
    "condition=",
    "condition=A=B=C",
    "status.phase=",
    "status.phase==a",
    "status.phase!=a",
    "status..a=b",
    "status.a[=b",
    "jsonpath={.status.phase}=Running",
  ])("%j is refused, with the forms that work", (wait) => {
    expect(waitAnnotationProblem(live("Widget", {}, {}, wait))).toMatch(/leadline\/wait.*condition=Name/);
  });

  test("an unquoted false is refused", () => {
    const manifest = JSON.parse('{"metadata":{"annotations":{"leadline/wait":false}}}');
    expect(waitAnnotationProblem(manifest)).toContain("Put it in quotes");
  });

  test("a Secret's value is not shown", () => {
    const secret = { ...live("Secret", {}, {}, "data.state=b2s="), data: { state: "aHVudGVyMg==" } };
    expect(verdict(secret)).toBe("waiting: data.state has another value");
  });
});

test("a workload that is deleted around its pods is not said to be held by a finalizer", () => {
  const metadata = { name: "web", deletionTimestamp: "2030-01-02T03:04:05Z", finalizers: ["orphan"] };
  expect(whyNotGone({ apiVersion: "apps/v1", kind: "Deployment", metadata })).toContain("keeps running");
});
