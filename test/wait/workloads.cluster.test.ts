/** The real controllers make the pods, and each test plays the kubelet with statuses recorded from a real one. */
import { expect, test } from "vitest";
import { type JsonObject, own } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { withValue } from "../../src/object/path.ts";
import { deployment, job, object, pod, quota } from "../real-node/manifests.ts";
import { eventually } from "../support/run.ts";
import { harness, problemOf, skipAhead } from "./harness.ts";
import { readRecording } from "./recording.ts";

/** The status that a scenario's pod last had. */
function recorded(scenario: string): JsonObject {
  const pods = readRecording(scenario).filter(({ type, object }) => object.kind === "Pod" && type === "changed");
  const fields = ["phase", "conditions", "containerStatuses"];
  return Object.fromEntries(fields.map((field) => [field, own(pods.at(-1)?.object.status, field)]));
}

test("a Deployment is ready when its pod is", async () => {
  const t = await harness();
  const wait = t.ready(await t.write(deployment()));
  await t.said("its pod is not yet ready");
  await t.setStatus(await t.firstPod(), recorded("slow-start"));
  await wait;
  expect(t.events.at(-1)?.type).toBe("ready");
});

test("a crash loop fails the wait, though the log cannot be had", async () => {
  const t = await harness();
  const problem = problemOf(t.ready(await t.write(deployment())));
  const { metadata } = await t.setStatus(await t.firstPod(), recorded("crash-loop"));
  await t.said("crash loop");
  skipAhead(45_000);
  expect(await problem).toMatchObject({
    code: "rollout-failed",
    message: `Deployment ${t.namespace}/web failed: container app of pod ${metadata.name} is in a crash loop (CrashLoopBackOff): it exits with code 3.`,
  });
  expect(t.requests.join("\n")).toContain(`/pods/${metadata.name}/log`);
});

test.for([
  { verbs: undefined, shown: "bad token [secret]" },
  { verbs: ["get", "list", "watch"], shown: "Its output is not shown" },
])("a container's last words give no Secret away: $shown", async ({ verbs, shown }) => {
  const rules = verbs && [{ apiGroups: ["", "apps"], resources: ["pods", "deployments", "replicasets"], verbs }];
  const t = await harness({ rules });
  await t.write(object("v1", "Secret", "db", { stringData: { TOKEN: "hunter22" } }));
  const problem = problemOf(
    t.ready(await t.write(deployment({ container: { envFrom: [{ secretRef: { name: "db" } }] } }))),
  );
  const state = { terminated: { exitCode: 1, message: "bad token hunter22" } };
  await t.setStatus(await t.firstPod(), withValue(recorded("crash-loop"), ["containerStatuses", 0, "state"], state));
  await t.said("crash loop");
  skipAhead(45_000);
  expect((await problem)?.message).toContain(shown);
  expect(JSON.stringify([await problem, t.events])).not.toContain("hunter22");
});

test("under Recreate, the old pod's crash loop is not blamed on the update", async () => {
  const t = await harness({ timeoutMs: 1_500 });
  const spec = { strategy: { type: "Recreate" } };
  // With a node, a deleted pod stays until a kubelet lets it go.
  await t.write(deployment({ spec, pod: { nodeName: "elsewhere" } }));
  await t.setStatus(await t.firstPod(), recorded("crash-loop"));
  const problem = await problemOf(t.ready(await t.write(deployment({ spec, script: "sleep 9" }))));
  expect(problem?.code).toBe("timeout");
  expect(JSON.stringify([problem, t.events])).not.toContain("crash");
});

test("a quota that refuses the pods is named", async () => {
  const t = await harness();
  await t.setStatus(await t.write(quota({ pods: "0" })), { hard: { pods: "0" }, used: { pods: "0" } });
  // A ReplicaSet's status keeps its first refusal, so admission must know of the quota before that.
  const probe = () => t.admin.create(t.at(pod()), pod(), { manager: "test", dryRun: true });
  await eventually("the quota to hold", async () => JSON.stringify(await probe()).includes("exceeded quota"));
  const problem = problemOf(t.ready(await t.write(deployment())));
  await t.said("exceeded quota");
  skipAhead(45_000);
  expect(await problem).toMatchObject({
    code: "rollout-failed",
    message: expect.stringContaining("exceeded quota: small"),
  });
});

const passing = (): Manifest => job({ spec: { ttlSecondsAfterFinished: 0, backoffLimit: 0 } });

test("a Job that finishes and removes itself is ready, during the wait or before it", async () => {
  const t = await harness();
  const written = await t.write(passing());
  const wait = t.ready(written);
  await t.setStatus(await t.firstPod(), { phase: "Succeeded" });
  await wait;
  await t.gone(written);
  await t.ready(written);
  expect(t.events.filter(({ type }) => type === "ready")).toHaveLength(2);
});

test("a Job that fails and removes itself has failed, during the wait or before it", async () => {
  const t = await harness();
  const written = await t.write(passing());
  const problem = problemOf(t.ready(written));
  await t.setStatus(await t.firstPod(), recorded("failed-job"));
  const failure = { code: "rollout-failed", message: expect.stringContaining("BackoffLimitExceeded") };
  expect(await problem).toMatchObject(failure);
  await t.gone(written);
  // Only an event tells of it now, and the controller sends those in its own time.
  const events = t.at(object("v1", "Event", "", {}));
  await eventually("the event", async () =>
    (await t.admin.list(events)).some(({ reason }) => reason === "BackoffLimitExceeded"),
  );
  expect(await problemOf(t.ready(written))).toMatchObject(failure);
});

test("a Job that someone deletes half-way has failed", async () => {
  const t = await harness();
  const written = await t.write(passing());
  const problem = problemOf(t.ready(written));
  await t.setStatus(await t.firstPod(), recorded("crash-loop"));
  await t.said("crash loop");
  await t.remove(written);
  expect((await problem)?.message).toContain("deleted before it was ready");
});
