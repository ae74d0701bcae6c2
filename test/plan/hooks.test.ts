/** A hook's write is judged after the writes before it, and the writes after it are judged with it. */
import { describe, expect, test } from "vitest";
import { statusOf } from "../../src/cluster/status.ts";
import { create, drop, hook, judge, manifest, replace, unchanged, update } from "./decided.ts";

const pod = (name, spec = {}) => manifest("Pod", name, { spec: { containers: [{ name: "app" }], ...spec } });
const service = (name, nodePort) =>
  manifest("Service", name, { spec: { type: "NodePort", ports: [{ port: 80, nodePort }] } });
const denial = (message, status = 403) => ({
  denial: statusOf({ status, text: JSON.stringify({ kind: "Status", message }) }),
});
const [PRE, POST, ONCE] = ["pre-upgrade", "post-upgrade", { isDeleted: true }];
const PASSES = { refusals: [], unverified: [] };

describe("admission", () => {
  const namespace = (level) =>
    manifest("Namespace", "shop", {}, { labels: { "pod-security.kubernetes.io/enforce": level } });
  const limits = (cpu) => manifest("LimitRange", "limits", { spec: { limits: [{ max: { cpu } }] } });

  test("that the deploy changes bears on a post- hook, and not on a pre- hook", () => {
    const hooks = [hook(PRE, create(pod("p"))), hook(POST, create(pod("p")))];
    for (const rule of [update(namespace("baseline"), namespace("restricted")), create(limits("1")), drop(limits("1"))])
      expect(judge([rule], { hooks })).toMatchObject({ refusals: [], unverified: ["post-upgrade p"] });
  });

  test("that denies a hook today refuses the plan, unless it is loosened first", () => {
    const denied = (event) => ({ hooks: [hook(event, create(pod("p"), denial("violates PodSecurity")))] });
    const loosened = [update(namespace("restricted"), namespace("baseline"))];
    expect(judge(loosened, denied(POST))).toMatchObject({ refusals: [], unverified: ["post-upgrade p"] });
    expect(judge(loosened, denied(PRE)).refusals).toEqual(["denied p"]);
    expect(judge([update(namespace("baseline"), namespace("restricted"))], denied(POST)).refusals).toEqual([
      "denied p",
    ]);
  });

  test("that a hook sets bears on what follows, until its policy deletes it", () => {
    const after = (options) =>
      judge([create(pod("app"))], {
        hooks: [hook(PRE, create(pod("a"))), hook(PRE, create(limits("1")), options), hook(PRE, create(pod("b")))],
      });
    expect(after({})).toMatchObject({ unverified: ["app", "pre-upgrade b"], edges: [] });
    expect(after(ONCE).unverified).toEqual(["pre-upgrade b"]);
  });

  test("refuses a Pod whose account or Namespace is deleted by its turn", () => {
    const [account, user] = [manifest("ServiceAccount", "sa"), () => create(pod("p", { serviceAccountName: "sa" }))];
    const refusals = (plans, ...hooks) => judge(plans, { hooks }).refusals;
    expect(refusals([drop(account)], hook("pre-delete", user()))).toEqual([]);
    expect(refusals([drop(account)], hook("post-delete", user()))).toEqual(["denied p"]);
    expect(refusals([drop(namespace("baseline"))], hook("post-delete", user()))).toEqual(["denied p"]);
    expect(refusals([user()], hook(PRE, create(account), ONCE))).toEqual(["denied p"]);
    expect(refusals([user(), create(account)], hook(PRE, create(account), ONCE))).toEqual([]);
    expect(refusals([], hook(PRE, create(account), ONCE), hook(PRE, user()))).toEqual([]);
  });

  test("still has, at a post-delete hook, the account that an earlier hook left", () => {
    const left = drop(manifest("ServiceAccount", "sa"));
    left.object.entry = { hook: true };
    const hooks = [hook("post-delete", create(pod("p", { serviceAccountName: "sa" })))];
    expect(judge([left], { hooks })).toMatchObject(PASSES);
  });
});

describe("a webhook", () => {
  const rules = [{ apiGroups: [""], resources: ["pods"], operations: ["CREATE"] }];
  const webhook = manifest("ValidatingWebhookConfiguration", "w", { webhooks: [{ rules }] });

  test("leaves unverified what is written after it, whichever of the two is the hook", () => {
    const hooks = [hook(PRE, create(pod("p"))), hook(POST, create(pod("p")))];
    expect(judge([create(webhook)], { hooks }).unverified).toEqual(["post-upgrade p"]);
    expect(judge([create(pod("app"))], { hooks: [hook(PRE, create(webhook))] }).unverified).toEqual(["app"]);
    expect(judge([create(pod("app"))], { hooks: [hook(POST, create(webhook))] })).toMatchObject(PASSES);
  });

  test("that denies a hook refuses the plan, unless it is gone by then", () => {
    const denied = (event) => ({ hooks: [hook(event, create(pod("p"), denial('admission webhook "w" denied it')))] });
    expect(judge([drop(webhook)], denied(POST))).toMatchObject({ refusals: [], unverified: ["post-upgrade p"] });
    expect(judge([drop(webhook)], denied(PRE)).refusals).toEqual(["denied p"]);
    expect(judge([unchanged(webhook)], denied(POST)).refusals).toEqual(["denied p"]);
  });
});

describe("a node port", () => {
  const taking = (name) => create(service(name, 31000));

  test("belongs to the first that takes it, until that is deleted", () => {
    expect(judge([taking("web")], { hooks: [hook(PRE, taking("h"))] }).refusals).toEqual(["claim-taken web"]);
    expect(judge([taking("web")], { hooks: [hook(POST, taking("h"))] }).refusals).toEqual(["claim-taken h"]);
    expect(judge([taking("web")], { hooks: [hook(PRE, taking("h"), ONCE)] })).toMatchObject(PASSES);
  });

  test("is held until all of a release's hooks of that event have run", () => {
    const second = (release) =>
      judge([], { hooks: [hook(PRE, taking("a"), ONCE), hook(PRE, taking("b"), { release })] });
    expect([second("shop").refusals, second("other").refusals]).toEqual([["claim-taken b"], []]);
  });

  test("that the deploy gives up is free for a post- hook alone", () => {
    const old = [drop(service("old", 31000))];
    expect(judge(old, { hooks: [hook(POST, taking("h"))] })).toMatchObject(PASSES);
    expect(judge(old, { hooks: [hook(PRE, taking("h"))] }).refusals).toEqual(["claim-taken h"]);
  });

  test("that a hook's last run holds is free once the hook has moved", () => {
    const moved = (event) => ({ hooks: [hook(event, replace(service("h", 31000), service("h", 31001)))] });
    expect(judge([taking("web")], moved(PRE))).toMatchObject(PASSES);
    expect(judge([taking("web")], moved(POST)).refusals).toEqual(["claim-taken web"]);
  });
});

test("a right that the deploy takes from the deployer is there for a pre- hook, and not for a post- hook", () => {
  const role = (resources) => manifest("Role", "r", { rules: [{ apiGroups: ["*"], resources, verbs: ["*"] }] });
  const subjects = [{ kind: "ServiceAccount", name: "ci" }];
  const binding = unchanged(manifest("RoleBinding", "own", { roleRef: { kind: "Role", name: "r" }, subjects }));
  const [narrowed, written] = [() => update(role(["pods", "secrets"]), role(["secrets"])), create(pod("p"))];
  const rightsAtStake = [
    { verb: "create", group: "", resource: "pods", namespace: "shop", neededBy: written.object.key },
  ];
  const deployers = [{ user: { name: "system:serviceaccount:shop:ci", groups: [] }, rightsAtStake }];
  const refusals = (plan, run) => judge([binding, plan], { hooks: [run], deployers }).refusals;
  expect(refusals(narrowed(), hook(PRE, written))).toEqual([]);
  expect(refusals(narrowed(), hook(POST, written))).toEqual(["locks-out r"]);
  expect(refusals(written, hook(PRE, narrowed()))).toEqual(["locks-out r"]);
  expect(refusals(written, hook(POST, narrowed()))).toEqual([]);
});

describe("a quota", () => {
  const quota = (resource, hard, used) =>
    manifest("ResourceQuota", "q", {
      spec: { hard: { [resource]: hard } },
      status: { hard: { [resource]: hard }, used: { [resource]: used } },
    });
  const map = (name) => manifest("ConfigMap", name);
  const full = (resource) =>
    denial(`exceeded quota: q, requested: ${resource}=1, used: ${resource}=1, limited: ${resource}=1`);

  test("counts what hooks leave, and not what their policies delete", () => {
    const beside = (...hooks) => judge([create(map("app"))], { hooks, others: [quota("configmaps", "1", "0")] });
    expect(beside(hook(PRE, create(map("h")))).refusals).toEqual(["denied app"]);
    expect(beside(hook(POST, create(map("h")))).refusals).toEqual(["denied h"]);
    expect(beside(hook(PRE, create(map("h")), ONCE))).toMatchObject(PASSES);
    expect(beside(hook(PRE, create(map("a")), ONCE), hook(PRE, create(map("b")), ONCE)).refusals).toEqual(["denied b"]);
  });

  test("counts a hook of two events once, and a hook's Pod only while it runs", () => {
    const twice = [hook(PRE, create(map("h"))), hook(POST, create(map("h")))];
    expect(judge([], { hooks: twice, others: [quota("configmaps", "1", "0")] })).toMatchObject(PASSES);
    const hooks = [hook(PRE, create(pod("a"))), hook(PRE, create(pod("b")))];
    expect(judge([create(pod("app"))], { hooks, others: [quota("pods", "1", "0")] })).toMatchObject(PASSES);
  });

  test("has a delete brought forward for the room that a pre- hook took", () => {
    const more = { hooks: [hook(PRE, create(map("h")))], others: [quota("configmaps", "2", "1")] };
    expect(judge([create(map("new")), drop(map("old"))], more)).toMatchObject({ refusals: [], edges: ["old > new"] });
  });

  test("that is full today admits a post- hook once the deploy has made room, and no pre- hook", () => {
    const today = quota("configmaps", "1", "1");
    for (const plan of [drop(map("old")), drop(today), update(today, quota("configmaps", "2", "1"))]) {
      const at = (event) =>
        judge([plan], { hooks: [hook(event, create(map("h"), full("configmaps")))], others: [today] });
      expect(at(POST)).toMatchObject({ refusals: [], unverified: ["post-upgrade h"] });
      expect(at(PRE).refusals).toEqual(["denied h"]);
    }
  });

  test("that the deploy makes or lowers holds for a post- hook", () => {
    const hooks = [hook(POST, create(map("h")))];
    const under = (plan) => judge([plan, create(map("app"))], { hooks });
    expect(under(update(quota("configmaps", "9", "0"), quota("configmaps", "1", "0"))).refusals).toEqual(["denied h"]);
    expect(under(create(quota("configmaps", "1", "0"))).refusals).toEqual(["denied h"]);
    expect(under(create(quota("configmaps", "9", "0")))).toMatchObject({
      refusals: [],
      unverified: ["post-upgrade h"],
    });
  });

  test("is in doubt for a hook's Pod after a workload whose pods come or go", () => {
    const web = manifest("Deployment", "web", { spec: { template: { spec: {} } } });
    const after = (plan, used, more) =>
      judge([plan], { hooks: [hook(POST, create(pod("p"), more))], others: [quota("pods", "1", used)] });
    expect(after(create(web), "0")).toMatchObject({ refusals: [], unverified: ["post-upgrade p"] });
    expect(after(drop(web), "1", full("pods"))).toMatchObject({ refusals: [], unverified: ["post-upgrade p"] });
    expect(after(create(web), "1", full("pods")).refusals).toEqual(["denied p"]);
    expect(after(create(pod("once", { restartPolicy: "Never" })), "0").refusals).toEqual([]);
    expect(after(create(pod("always")), "0").refusals).toEqual(["denied p"]);
    expect(after(unchanged(web), "0")).toMatchObject(PASSES);
  });

  test("that may not be listed leaves unverified what follows a hook of its kind", () => {
    const more = { hooks: [hook(PRE, create(map("h")))], hiddenQuotas: new Set(["/shop"]) };
    expect(judge([create(map("app"))], more).unverified).toEqual(["app"]);
  });
});
