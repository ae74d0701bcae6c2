import { setTimeout as sleep } from "node:timers/promises";
import { expect, type TestContext, test } from "vitest";
import { numberAt, textAt } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { withValue } from "../../src/object/path.ts";
import { eventually } from "../support/run.ts";
import { deployment, httpProbe, type Labels, SERVE, service } from "./manifests.ts";
import { freshStack, type Stack } from "./stack.ts";
import { request, startTraffic, type Tally } from "./traffic.ts";

const REPLICAS = 2;

/** A Deployment and its Service on one selector. Its pods take 3 s to start, and serve for 2 s after their deletion. */
function shop(labels: Labels, script = `sleep 3; ${SERVE}`): Manifest[] {
  const container = {
    readinessProbe: httpProbe("/", { periodSeconds: 1 }),
    lifecycle: { preStop: { exec: { command: ["sleep", "2"] } } },
  };
  return [deployment({ labels, script, container, spec: { replicas: REPLICAS } }), service(labels)];
}

const CHANGES: { name: string; from: Labels; to: Labels }[] = [
  { name: "narrowed", from: { app: "web" }, to: { app: "web", tier: "front" } },
  { name: "widened", from: { app: "web", tier: "front" }, to: { app: "web" } },
  { name: "changed", from: { app: "web" }, to: { name: "shop" } },
];

/** Deploys `from`, and counts the requests that fail from a second before `change` until its pods have stopped. */
async function underTraffic(
  context: TestContext,
  from: Labels,
  change: (stack: Stack) => Promise<void>,
): Promise<Tally> {
  const stack = await freshStack(`handover-${context.task.id.replace(/\W|_/g, "x")}`);
  context.onTestFinished(stack.remove);
  const first = await stack.apply(shop(from));
  expect(first.status, first.stderr).toBe(0);
  const host = textAt((await stack.list("services"))[0], "spec.clusterIP") ?? "";
  await eventually("the Service to answer", () => request(host).catch(() => ""));

  const stop = startTraffic(host);
  context.onTestFinished(async () => {
    await stop();
  });
  await sleep(1_000);
  await change(stack);
  await eventually("old pods to stop", async () =>
    (await stack.list("pods")).every((pod) => !pod.metadata.deletionTimestamp),
  );
  await sleep(2_000);
  const tally = await stop();
  await context.annotate(`${tally.failed.length} of ${tally.sent} requests failed`);
  expect(tally.sent).toBeGreaterThan(50);
  return tally;
}

/** Applies `to`, after which nothing of the old Deployment may run. */
async function handOver(stack: Stack, to: Labels, ...flags: string[]): Promise<void> {
  const { status, stderr } = await stack.apply(shop(to), ...flags);
  expect(status, stderr).toBe(0);
  const [web] = await stack.list("deployments");
  expect(web?.spec).toMatchObject({ selector: { matchLabels: to } });
  expect((await stack.list("services"))[0]?.spec).toHaveProperty("selector", to);
  const running = (await stack.list("replicasets")).filter(
    (set) => numberAt(set, "spec.replicas") && !set.metadata.deletionTimestamp,
  );
  expect(running.map(({ metadata }) => metadata.ownerReferences?.[0]?.uid)).toEqual([web?.metadata.uid]);
}

test("deleting and creating the Deployment fails requests, so the measurement can tell", async (context) => {
  const { failed } = await underTraffic(context, { app: "web" }, async (stack) => {
    await stack.kubectl(["replace", "--force", "-f", "-"], shop({ app: "web", tier: "front" }).slice(0, 1));
    await stack.kubectl(["rollout", "status", "deployment/web"]);
  });
  expect(failed.length).toBeGreaterThan(0);
});

test.for(CHANGES)("a selector that is $name fails no request", async ({ from, to }, context) => {
  const { failed } = await underTraffic(context, from, (stack) => handOver(stack, to));
  expect(failed).toEqual([]);
});

test("a handover waits even under --no-wait", async (context) => {
  const { failed } = await underTraffic(context, { app: "web" }, (stack) =>
    handOver(stack, { name: "shop" }, "--no-wait"),
  );
  expect(failed).toEqual([]);
});

test("a handover waits even for a Deployment whose wait is skipped", async (context) => {
  const skipping = shop({ name: "shop" }).map((object) =>
    withValue(object, ["metadata", "annotations", "leadline/wait"], "skip"),
  );
  const { failed } = await underTraffic(context, { app: "web" }, async (stack) => {
    const { status, stderr } = await stack.apply(skipping);
    expect(status, stderr).toBe(0);
  });
  expect(failed).toEqual([]);
});

const MOMENTS = {
  "the old Deployment goes": (stack: Stack) =>
    stack.kubectl(["wait", "--for=delete", "deployment/web", "--timeout=60s"]),
  "the new pods start": (stack: Stack) =>
    eventually("a new pod", async () => (await stack.list("pods")).length > REPLICAS),
};
const KILLS = CHANGES.flatMap((change) =>
  Object.entries(MOMENTS).map(([when, moment]) => ({ ...change, when, moment })),
);

test.for(KILLS)("a selector that is $name, killed as $when and run again, fails no request", async (kill, context) => {
  const { failed } = await underTraffic(context, kill.from, async (stack) => {
    const moment = kill.moment(stack);
    await sleep(1_000);
    const end = stack.start(shop(kill.to));
    await moment;
    expect(await end(), "it was still running").toBe(true);
    // Long enough for the controllers to do all that they will with no apply running.
    await sleep(15_000);
    await handOver(stack, kill.to);
  });
  expect(failed).toEqual([]);
});

test.for(CHANGES)("old pods serve on when the $name Deployment never comes up", async ({ from, to }, context) => {
  const { failed } = await underTraffic(context, from, async (stack) => {
    const { status, stderr } = await stack.apply(shop(to, "exit 1"), "--timeout", "10s");
    expect(status, stderr).toBe(1);
    await handOver(stack, to);
  });
  expect(failed).toEqual([]);
});
