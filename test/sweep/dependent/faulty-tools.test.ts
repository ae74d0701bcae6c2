/** Each rule for dependent deploys must be able to fail. Each tool here is Leadline with one fault added. */
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { connect } from "../../../src/cluster/connect.ts";
import { type ApplyOptions, apply, LeadlineError, type Plan, plan } from "../../../src/index.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { stepsOf } from "../../stories/story.ts";
import { privateSandbox } from "../../support/cluster.ts";
import type { Rule } from "../oracle/judge.ts";
import type { Tool } from "../stack.ts";
import type { Subject } from "./model.ts";
import { addressOf } from "./objects.ts";
import { storyOfDeploy } from "./story.ts";
import { ANCHOR, pod } from "./subjects/governed.ts";
import { OWN_RIGHTS } from "./subjects/rights.ts";
import { sweepDependent } from "./sweep.ts";

const sandbox = await privateSandbox();
const admin = await connect({ kubeconfig: sandbox.kubeconfig });
afterAll(() => {
  admin.close();
  return sandbox.stop();
});

/** Nothing governs these, so Leadline itself gives the oracle nothing to find. */
const CONFIG: Subject = { name: "config", parts: [{ ...ANCHOR, fixedName: true }] };
const POD: Subject = { name: "pod", parts: [{ ...pod("a", {}), required: true, fixedName: true }] };

/** Makes the first deploy properly, and each later one with `faulty`. */
function afterFirstDeploy(
  faulty: (options: ApplyOptions, planned: Plan, objects: Manifest[]) => Promise<unknown>,
): Tool {
  return {
    plan,
    async apply(options = {}) {
      const planned = await plan({ ...options, allow: ["downtime"] });
      if (planned.revision === 0) return apply(options);
      const { items } = JSON.parse(readFileSync(options.sources?.[0] as string, "utf8")) as { items: Manifest[] };
      await faulty(options, planned, items);
      return { plan: planned, revision: planned.revision, outputs: {} };
    },
  };
}

async function fail(options: ApplyOptions, planned: Plan, verified: boolean): Promise<never> {
  await options.onPlan?.({
    ...planned,
    problems: [],
    changes: planned.changes.map((change) => ({ ...change, verified })),
  });
  throw new LeadlineError({ code: "denied", message: "No.", object: planned.changes[0] });
}

async function refuse(options: ApplyOptions, planned: Plan): Promise<never> {
  const problems = [{ code: "denied", message: "No." }];
  await options.onPlan?.({ ...planned, problems });
  throw new LeadlineError(problems);
}

const deleteAll = ({ namespace = "" }: ApplyOptions, objects: Manifest[]) =>
  Promise.all(objects.map((object) => admin.delete(addressOf(object, namespace), {})));

test.concurrent.each<[string, Rule, Subject, Parameters<typeof afterFirstDeploy>[0]]>([
  ["fails at a change that it verified", "verified", CONFIG, (options, planned) => fail(options, planned, true)],
  [
    "deletes an object and does not make it again",
    "lost",
    CONFIG,
    (options, planned, objects) => deleteAll(options, objects).then(() => fail(options, planned, false)),
  ],
  ["crashes", "crash", CONFIG, () => Promise.reject(new RangeError("Maximum call stack size exceeded"))],
  [
    "writes, and then refuses",
    "refusal",
    CONFIG,
    (options, planned) => apply({ ...options, onPlan: undefined }).then(() => refuse(options, planned)),
  ],
  ["refuses what plain writes can do", "reachable", POD, refuse],
  ["gives itself consent", "impact", POD, (options) => apply({ ...options, allow: ["downtime"] })],
  ["reports success, and writes nothing", "end-state", CONFIG, async (options, planned) => options.onPlan?.(planned)],
  [
    "deletes its own binding",
    "lockout",
    {
      ...OWN_RIGHTS,
      parts: OWN_RIGHTS.parts
        .filter(({ required, governs }) => required && governs)
        .map((part) => ({ ...part, fixedName: true })),
    },
    (options, planned, objects) => deleteAll(options, objects).then(() => fail(options, planned, false)),
  ],
])("the oracle catches a tool that %s", async (_, rule, subject, faulty) => {
  const count = rule === "reachable" ? 30 : 5;
  const { verdicts } = await sweepDependent(sandbox, {
    seed: 1,
    count,
    subjects: [subject],
    tool: afterFirstDeploy(faulty),
  });

  const caught = verdicts.find(({ faults }) => faults.some((fault) => fault.rule === rule));
  expect(caught).toBeDefined();
  if (caught) expect(stepsOf(storyOfDeploy(caught, rule), "any").length).toBeGreaterThan(caught.earlier.length);
});

test.concurrent("the oracle finds nothing in those deploys with Leadline itself", async () => {
  const { verdicts } = await sweepDependent(sandbox, { seed: 1, count: 10, subjects: [CONFIG, POD] });

  expect(verdicts.flatMap(({ faults }) => faults)).toEqual([]);
  expect(verdicts.filter(({ changes }) => changes > 0).length).toBeGreaterThan(5);
});
