import { describe, expect, test } from "vitest";
import { withValue } from "../../src/object/path.ts";
import { eventually } from "../support/run.ts";
import { actions, codes, configMap, deployment, job, marked, newStack, service } from "./stack.ts";

const slow = { "sandbox.leadline/delay": "1s" };
const stuck = { "sandbox.leadline/status": "unready" };
/** A timeout for the new pods is one for the garbage collector too, which must first let the old ones go. */
const ORPHANING_MS = 15_000;

/** The order of an apply's events, as `written Service` and the like. */
async function eventsOf(stack, objects, options) {
  const events = [];
  await stack.apply(objects, { ...options, onProgress: ({ type, object }) => events.push(`${type} ${object?.kind}`) });
  return events.filter((event) => /^(written (Service|Deployment)|ready (Deployment|Job))/.test(event));
}

const replicaSets = async (stack) => (await stack.get("replicasets"))?.items ?? [];
const app = (labels, selector, more) => [
  deployment("web", { replicas: 1, labels, podAnnotations: slow, ...more }),
  service("web", selector),
];

describe.concurrent("a handover", () => {
  test("switches the Service once the new pods are ready, and then retires the old, even with --no-wait", async () => {
    const stack = await newStack();
    await stack.apply(app({ app: "old" }, { app: "old" }), { wait: true });
    expect(await eventsOf(stack, app({ app: "new" }, { app: "new" }))).toEqual([
      "written Deployment",
      "ready Deployment",
      "written Service",
    ]);
    expect(await replicaSets(stack)).toMatchObject([
      { metadata: { labels: { app: "new" }, ownerReferences: [{ name: "web" }] } },
    ]);
  });

  test("switches the Service first when its new selector covers the old pods", async () => {
    const stack = await newStack();
    await stack.apply(app({ app: "web", tier: "a" }, { app: "web", tier: "a" }), { wait: true });
    expect(await eventsOf(stack, app({ app: "web" }, { app: "web" }))).toEqual([
      "written Service",
      "written Deployment",
      "ready Deployment",
    ]);
  });

  test.each(["apply", "destroy"])(
    "leaves the old pods serving when the new never come up, and the next %s ends it",
    async (next) => {
      const stack = await newStack();
      await stack.apply(app({ app: "old" }, { app: "old" }), { wait: true });
      const broken = app({ app: "new" }, { app: "new" }, { podAnnotations: stuck });
      const warnings = [];
      const onProgress = ({ type, problem }) => type === "warning" && warnings.push(problem);
      await expect(stack.apply(broken, { timeoutMs: ORPHANING_MS, onProgress })).rejects.toThrow(
        "Not done: update Service",
      );
      expect(codes(warnings)).toEqual(["unfinished-handover"]);
      expect(codes((await stack.plan(broken)).warnings)).toEqual(["unfinished-handover"]);
      expect((await stack.get("service/web")).spec.selector).toEqual({ app: "old" });
      const old = async () => (await replicaSets(stack)).filter(({ metadata }) => metadata.labels.app === "old");
      expect(await old()).toMatchObject([{ status: { readyReplicas: 1 } }]);

      if (next === "destroy") await stack.destroy();
      else
        expect(await eventsOf(stack, app({ app: "new" }, { app: "new" }))).toEqual([
          "written Deployment",
          "ready Deployment",
          "written Service",
        ]);
      expect(await old()).toEqual([]);
    },
  );

  test("does not take leadline/wait's word that the new pods are ready", async () => {
    const stack = await newStack();
    await stack.apply(app({ app: "old" }, { app: "old" }), { wait: true });
    const [next, switched] = app({ app: "new" }, { app: "new" }, { podAnnotations: stuck, progressDeadlineSeconds: 1 });
    await expect(stack.apply([marked(next, { wait: "skip" }), switched])).rejects.toThrow(
      /Deployment \S+ failed.*Not done: update Service/s,
    );
    expect((await replicaSets(stack)).map(({ metadata }) => metadata.labels.app).sort()).toEqual(["new", "old"]);
  });

  test("holds the Service back when the new pods of an unfinished one are replaced in their turn", async () => {
    const stack = await newStack();
    await stack.apply(app({ app: "first" }, { app: "first" }), { wait: true });
    const [, held] = app({ app: "first" }, { app: "first" });
    const onProgress = ({ type, object }) => type === "written" && object.kind === "Deployment" && stop.abort();
    const stop = new AbortController();
    const [second, toSecond] = app({ app: "second" }, { app: "second" });
    await expect(stack.apply([second, held], { onProgress, signal: stop.signal })).rejects.toThrow("Interrupted");
    await stack.patch("service/web", { spec: toSecond.spec });
    await stack.kubectl(["rollout", "status", "deployment/web"]);

    expect(await eventsOf(stack, app({ app: "third" }, { app: "third" }), { forceConflicts: true })).toEqual([
      "written Deployment",
      "ready Deployment",
      "written Service",
    ]);
  });

  test("keeps a count that is not declared", async () => {
    const stack = await newStack({ wait: true });
    await stack.apply([deployment("web", { replicas: 2 })]);
    await stack.apply([deployment("web", { replicas: undefined, labels: { app: "new" } })]);
    expect((await stack.get("deployment/web")).spec.replicas).toBe(2);
  });
});

describe.concurrent("other workloads", () => {
  test("a StatefulSet is replaced around its pods and claims, and the plan says what they will not pick up", async () => {
    const stack = await newStack({ wait: true });
    const ledger = (storage) => {
      const { spec, ...rest } = deployment("ledger", { replicas: 1 });
      const volumeClaimTemplates = [
        { metadata: { name: "disk" }, spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } } },
      ];
      return [
        {
          ...rest,
          kind: "StatefulSet",
          spec: {
            ...spec,
            serviceName: "ledger",
            volumeClaimTemplates,
            persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" },
          },
        },
      ];
    };
    const uids = async () =>
      Promise.all(["pod/ledger-0", "pvc/disk-ledger-0"].map(async (name) => (await stack.get(name)).metadata.uid));
    await stack.apply(ledger("1Gi"));
    const before = await uids();
    const { plan } = await stack.apply(ledger("2Gi"));
    expect(plan.changes[0]).toMatchObject({
      action: "replace",
      impact: "none",
      notes: expect.arrayContaining([expect.stringContaining("keep their size")]),
    });
    expect(await uids()).toEqual(before);
  });

  test("a Deployment that may not overlap with itself is created only once its old pods are gone", async () => {
    const stack = await newStack({ wait: true, allow: ["downtime"] });
    const declared = (app) => [deployment("web", { replicas: 1, labels: { app }, strategy: { type: "Recreate" } })];
    await stack.apply(declared("old"));
    const pod = `pod/${(await stack.get("pods")).items[0].metadata.name}`;
    await stack.patch(pod, { metadata: { finalizers: ["example.com/slow"] } });
    await expect(stack.apply(declared("new"), { timeoutMs: 2000 })).rejects.toThrow("Not done: replace Deployment");
    expect((await stack.get("pods")).items.map(({ metadata }) => metadata.labels.app)).not.toContain("new");

    await stack.patch(pod, { metadata: { finalizers: null } });
    await stack.apply(declared("new"));
    expect((await stack.get("pods")).items).toMatchObject([{ metadata: { labels: { app: "new" } } }]);
  });

  test("a migration finishes before the rollout, and one that fails stops it", async () => {
    const stack = await newStack();
    const declared = (image, podAnnotations) => [
      marked(deployment("web", { container: { image } }), { after: "Job/migrate" }),
      job("migrate", { image, podAnnotations, backoffLimit: 0 }),
    ];
    expect(await eventsOf(stack, declared("app:1", slow))).toEqual(["ready Job", "written Deployment"]);
    await expect(stack.apply(declared("app:2", { "sandbox.leadline/status": "failed" }))).rejects.toThrow(
      "Not done: update Deployment",
    );
    expect((await stack.get("deployment/web")).spec.template.spec.containers[0].image).toBe("app:1");
  });

  test("a new quota is written before the workloads that it limits, and after what need not wait", async () => {
    const stack = await newStack();
    const quota = { apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "q" }, spec: { hard: { pods: "1" } } };
    const late = marked(configMap("late"), { after: "Service/web" });
    const { changes } = await stack.plan([deployment("web"), quota, service("web"), late]);
    expect(Object.fromEntries(changes.map(({ kind, after = [] }) => [kind, after.map((ref) => ref.kind)]))).toEqual({
      Service: [],
      ConfigMap: ["Service"],
      ResourceQuota: ["Service"],
      Deployment: ["ResourceQuota"],
    });
  });

  test("a webhook follows what its server may need, and the rest of that namespace waits for it", async () => {
    const stack = await newStack();
    const labelled = (object) => withValue(object, ["metadata", "labels"], { part: "hook" });
    const webhook = {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: stack.namespace },
      webhooks: [
        {
          name: "judge.example.com",
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
          clientConfig: { service: { namespace: stack.namespace, name: "web" } },
          rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
        },
      ],
    };
    const server = [
      labelled(deployment("web", { container: { args: ["--rules=named"] } })),
      service("web", { app: "web" }),
    ];
    const maps = [configMap("named"), labelled(configMap("alike")), configMap("judged")];
    const { changes } = await stack.plan([...maps, ...server, webhook]);
    const after = (name) => changes.find((change) => change.name === name).after.map((ref) => ref.name);
    expect(after(stack.namespace)).toEqual(expect.arrayContaining(["named", "alike"]));
    expect(after("judged")).toEqual([stack.namespace, "web"]);
  });

  test("a Job that ran and removed itself runs again only when its manifest changes", async () => {
    const stack = await newStack({ wait: true });
    const declared = (image) => [job("once", { image, ttlSecondsAfterFinished: 0 })];
    await stack.apply(declared("app:1"));
    await eventually("the Job to go", async () => (await stack.get("job/once")) === null);
    expect(actions((await stack.apply(declared("app:1"))).plan)).toEqual({});
    expect(actions(await stack.plan(declared("app:2")))).toEqual({ "Job/once": "create" });
  });

  test("applying again after a failed rollout does not report success", async () => {
    const stack = await newStack({ wait: true, timeoutMs: 1500 });
    const declared = [deployment("web", { replicas: 1, podAnnotations: stuck })];
    for (let run = 0; run < 2; run++)
      await expect(stack.apply(declared)).rejects.toMatchObject({
        problems: expect.arrayContaining([expect.objectContaining({ code: "timeout" })]),
      });
  });
});
