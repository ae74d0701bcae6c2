import { describe, expect, test } from "vitest";
import { statusOf } from "../../src/cluster/status.ts";
import { usageOf } from "../../src/kinds/quota.ts";
import { checkSharedQuotas } from "../../src/operations/project/shared-quotas.ts";
import { checkDeployerRights } from "../../src/plan/dependencies/deployer-rights.ts";
import { create, drop, judge, manifest, replace, unchanged, update } from "./decided.ts";

const pod = (name, cpu = "100m", labels = {}) =>
  manifest("Pod", name, { spec: { containers: [{ name: "app", resources: { requests: { cpu } } }] } }, { labels });
const denial = (message, status = 403) => ({
  denial: statusOf({ status, text: JSON.stringify({ kind: "Status", message }) }),
});

describe("a quota", () => {
  const quota = (hard, used, spec = {}) =>
    manifest("ResourceQuota", "q", {
      spec: { hard: { "requests.cpu": hard }, ...spec },
      status: { hard: { "requests.cpu": hard }, used: { "requests.cpu": used } },
    });

  test("with room for everything leaves each change verified, and deletes nothing early", () => {
    const result = judge([create(pod("new", "400m")), drop(pod("old", "500m"))], { others: [quota("1", "500m")] });
    expect(result).toMatchObject({ refusals: [], unverified: [], edges: [] });
  });

  test("refuses objects that each fit, and do not fit together", () => {
    const result = judge([create(pod("a", "600m")), create(pod("b", "600m"))], { others: [quota("1", "0")] });
    expect(result.refusals).toEqual(["denied b"]);
    expect(result.problems[0].message).toContain("more requests.cpu");
  });

  test("refuses a rename that cannot fit even once the old object is gone", () => {
    const result = judge([create(pod("new", "2")), drop(pod("old", "500m"))], { others: [quota("1", "500m")] });
    expect(result).toMatchObject({ refusals: ["denied new"], edges: [] });
  });

  test("brings forward only as many deletes as make the room, and an update before any", () => {
    const plans = [drop(pod("x", "300m")), drop(pod("y", "300m")), update(pod("u", "400m"), pod("u", "200m"))];
    const result = judge([...plans, create(pod("new", "500m"))], { others: [quota("1", "1")] });
    expect(result).toMatchObject({ refusals: [], unverified: ["new"], edges: ["u > new", "x > new"] });
  });

  test("counts a replace's old self as given back", () => {
    const plans = [replace(pod("a", "500m"), pod("a", "700m")), replace(pod("b", "500m"), pod("b", "300m"))];
    expect(judge(plans, { others: [quota("1", "1")] })).toMatchObject({ refusals: [], edges: ["b > a"] });
  });

  test("that is raised comes first, and one that is lowered comes last", () => {
    const raised = judge([update(quota("1", "1"), quota("2", "1")), create(pod("new", "1"))]);
    expect(raised).toMatchObject({ refusals: [], edges: ["q > new"], unverified: ["new"] });
    const lowered = judge([update(quota("2", "0"), quota("500m", "0")), create(pod("new", "1"))]);
    expect(lowered).toMatchObject({ refusals: [], edges: ["new > q"], unverified: [] });
  });

  test("counts nothing outside its scopes", () => {
    const others = [quota("1", "1", { scopes: ["Terminating"] })];
    expect(judge([create(pod("new", "1"))], { others })).toMatchObject({ refusals: [], unverified: [] });
  });

  test("that may not be listed is known from its denial", () => {
    const exceeded = (cpu) =>
      denial(`exceeded quota: q, requested: requests.cpu=${cpu}, used: requests.cpu=500m, limited: requests.cpu=1`);
    const rename = (cpu) => judge([create(pod("new", cpu), exceeded(cpu)), drop(pod("old", "500m"))]);
    expect(rename("1")).toMatchObject({ refusals: [], edges: ["old > new"] });
    expect(rename("2").refusals).toEqual(["denied new"]);
  });

  describe("that a project's stacks share", () => {
    const [takes, frees] = [create(pod("theirs", "400m")), drop(pod("gone", "400m"))];
    const today = quota("1", "400m");
    test.each([
      ["has room for both", [create(pod("theirs", "100m"))], [], "verified"],
      ["is used up by an earlier stack", [takes], [], "refused"],
      ["is used up by a stack beside it", [], [takes], "refused"],
      ["is used and freed by an earlier stack", [takes, frees], [], "verified"],
      ["is used and freed by a stack beside it", [], [takes, frees], "unverified"],
      ["is used and raised by an earlier stack", [takes, update(today, quota("2", "400m"))], [], "verified"],
      ["is used and dropped by an earlier stack", [takes, drop(today)], [], "verified"],
      ["is lowered by an earlier stack", [update(today, quota("500m", "400m"))], [], "refused"],
    ])("%s", (_, earlier, beside, verdict) => {
      const stackOf = (plans) => judge(plans, { others: [today] }).stack;
      const [first] = checkSharedQuotas(stackOf([create(pod("ours", "400m"))]), [stackOf(earlier)], [stackOf(beside)]);
      expect(first?.problem ? "refused" : first ? "unverified" : "verified").toBe(verdict);
    });
  });

  describe("beside another that denies the object first", () => {
    const limit = (name, resource, hard, used, spec) =>
      manifest("ResourceQuota", name, { spec, status: { hard: { [resource]: hard }, used: { [resource]: used } } });
    const global = (apiVersion, kind, name, body, annotations) => ({
      apiVersion,
      kind,
      metadata: { name, annotations },
      ...body,
    });
    const bare = (spec, resources) =>
      manifest("Pod", "new", { spec: { containers: [{ name: "app", resources }], ...spec } });
    const claim = (name, storage, spec) =>
      manifest("PersistentVolumeClaim", name, { spec: { resources: { requests: { storage } }, ...spec } });
    const ofPriority = { scopeName: "PriorityClass", operator: "In", values: ["usual"] };
    const others = [
      limit("cpu", "requests.cpu", "1", "100m"),
      limit("usual", "requests.memory", "1Gi", "0", { scopeSelector: { matchExpressions: [ofPriority] } }),
      limit("fast", "fast.storageclass.storage.k8s.io/requests.storage", "2Gi", "0"),
      manifest("LimitRange", "l", { spec: { limits: [{ type: "Container", defaultRequest: { cpu: "600m" } }] } }),
      global("scheduling.k8s.io/v1", "PriorityClass", "usual", { globalDefault: true }),
      global("node.k8s.io/v1", "RuntimeClass", "vm", { overhead: { podFixed: { cpu: "500m" } } }),
      global(
        "storage.k8s.io/v1",
        "StorageClass",
        "fast",
        {},
        { "storageclass.kubernetes.io/is-default-class": "true" },
      ),
    ];

    test.each([
      ["a LimitRange's default that fits", bare(), undefined],
      ["a LimitRange's default for two containers", bare({ containers: [{ name: "a" }, { name: "b" }] }), "cpu"],
      [
        "a limit, which goes before that default",
        bare({ runtimeClassName: "vm" }, { limits: { cpu: "100m" } }),
        undefined,
      ],
      ["a RuntimeClass's overhead", bare({ runtimeClassName: "vm" }), "cpu"],
      ["the default PriorityClass", bare({}, { requests: { memory: "2Gi" } }), "usual"],
      ["another PriorityClass", bare({ priorityClassName: "low" }, { requests: { memory: "2Gi" } }), undefined],
      ["the default StorageClass", claim("new", "5Gi"), "fast"],
      ["no StorageClass", claim("new", "5Gi", { storageClassName: "" }), undefined],
    ])("counts %s, and names only the quota that is in the way", (_, next, obstacle) => {
      const [old, counted] =
        next.kind === "Pod" ? [pod("old"), "pods"] : [claim("old", "1Gi"), "persistentvolumeclaims"];
      const full = denial(`exceeded quota: a, requested: ${counted}=1, used: ${counted}=1, limited: ${counted}=1`);
      const { problems } = judge([create(next, full), drop(old)], {
        others: [limit("a", counted, "1", "1"), ...others],
      });
      expect(problems.map(({ message }) => /ResourceQuota shop\/(\w+)/.exec(message)?.[1])).toEqual(
        obstacle ? [obstacle] : [],
      );
    });
  });

  test("counts a pod's sidecars, its largest init container, and a limit that stands for its request", () => {
    const cpu = (side, amount, more) => ({ resources: { [side]: { cpu: amount } }, ...more });
    const spec = {
      initContainers: [cpu("requests", "1", { restartPolicy: "Always" }), cpu("requests", "4")],
      containers: [cpu("limits", "2")],
    };
    const usage = usageOf(manifest("Pod", "p", { spec }), { apiVersion: "v1", kind: "Pod", plural: "pods" });
    expect([usage.get("requests.cpu"), usage.get("limits.cpu"), usage.get("pods")]).toEqual([5, 2, 1]);
  });
});

describe("admission", () => {
  const namespace = (level, more) =>
    manifest("Namespace", "shop", {}, { labels: { "pod-security.kubernetes.io/enforce": level, ...more } });
  const insecure = denial('pods "p" is forbidden: violates PodSecurity "baseline:latest"');

  test("a pod behind a changed pod security label is unverified, and a ConfigMap is not", () => {
    const plans = [replace(pod("p"), pod("p")), create(manifest("ConfigMap", "c"))];
    const { unverified, graph } = judge([update(namespace("baseline"), namespace("restricted")), ...plans]);
    expect(unverified).toEqual(["p"]);
    expect(graph.edgesTo.get(plans[0].object.key).map(({ until }) => until)).toContain("enforced");
  });

  test("another label's change leaves it verified", () => {
    const relabelled = update(namespace("baseline"), namespace("baseline", { team: "a" }));
    expect(judge([relabelled, create(pod("p"))]).unverified).toEqual([]);
  });

  test("a denial stands unless the deploy loosens what it came from", () => {
    const under = (level) => judge([update(namespace("baseline"), namespace(level)), create(pod("p"), insecure)]);
    expect(under("privileged")).toMatchObject({ refusals: [], unverified: ["p"] });
    expect(under("restricted").refusals).toEqual(["denied p"]);
    expect(judge([unchanged(namespace("baseline")), create(pod("p"), insecure)]).refusals).toEqual(["denied p"]);
  });

  test("a dropped LimitRange goes first only for what it denies", () => {
    const limits = drop(manifest("LimitRange", "limits", { spec: { limits: [] } }));
    const tooLarge = denial("maximum cpu usage per Container is 1, but limit is 2");
    expect(judge([limits, create(pod("p"))])).toMatchObject({ edges: [], unverified: [] });
    expect(judge([limits, create(pod("p"), tooLarge), create(pod("other"))])).toMatchObject({
      refusals: [],
      edges: ["limits > p"],
      unverified: ["p", "other"],
    });
  });

  const policy = manifest("ValidatingAdmissionPolicy", "policy", {
    spec: {
      paramKind: { apiVersion: "v1", kind: "ConfigMap" },
      matchConstraints: { resourceRules: [{ apiGroups: [""], resources: ["pods"], operations: ["CREATE"] }] },
    },
  });
  const binding = (validationActions, matchResources) =>
    manifest("ValidatingAdmissionPolicyBinding", "binding", {
      spec: { policyName: "policy", validationActions, matchResources, paramRef: { name: "param", namespace: "shop" } },
    });
  const param = (value) => manifest("ConfigMap", "param", { data: { value } });

  test("the parameter of someone else's policy comes before what that judges", () => {
    const plans = [update(param("1"), param("2")), create(pod("p")), update(pod("kept"), pod("kept"))];
    const result = judge(plans, { others: [policy, binding(["Deny"])] });
    expect(result).toMatchObject({ edges: ["param > p"], unverified: ["p"] });
    expect(judge(plans, { others: [policy, binding(["Warn"])] }).unverified).toEqual([]);
  });

  test("a dropped policy goes first only if its parameter changes meanwhile", () => {
    const others = [binding(["Deny"])];
    const tightened = judge([drop(policy), update(param("2"), param("1")), create(pod("p"))], { others });
    expect(tightened.edges).toContain(`${policy.metadata.name} > p`);
    expect(judge([drop(policy), create(pod("p"))], { others }).edges).toEqual([]);
  });

  test("a new binding comes after its parameter, and judges only what it selects", () => {
    const selective = binding(["Deny"], { objectSelector: { matchLabels: { tier: "web" } } });
    const pods = [create(pod("web", "1", { tier: "web" })), create(pod("db"))];
    const result = judge([create(selective), create(param("1")), ...pods], { others: [policy] });
    expect(result.edges).toEqual(expect.arrayContaining(["param > binding", "binding > web"]));
    expect(result.unverified).toEqual(["web"]);
  });
});

describe("a node port", () => {
  const service = (name, nodePort) => manifest("Service", name, { spec: { ports: [{ port: 80, nodePort }] } });
  const move = (name, from, to) => update(service(name, 30000 + from), service(name, 30000 + to));

  test("is taken after its holder gives it up, along a chain", () => {
    expect(judge([move("a", 1, 2), move("b", 2, 3), move("c", 3, 4)])).toMatchObject({
      refusals: [],
      edges: ["b > a", "c > b"],
    });
  });

  test.each([2, 3, 50])("cannot go round %d Services", (count) => {
    const plans = Array.from({ length: count }, (_, index) => move(`s${index}`, index, (index + 1) % count));
    const { problems } = judge(plans);
    expect(problems.map(({ code }) => code)).toEqual(["claim-taken"]);
    expect(problems[0].message).toContain(`Service shop/s${count - 1} takes node port 30000 from Service shop/s0`);
  });

  test("cannot be taken from an object that is declared to wait for the taker", () => {
    const [taker, giver] = [move("a", 1, 2), move("b", 2, 3)];
    expect(judge([taker, giver], { after: [[giver, taker]] }).refusals).toEqual(["claim-taken a"]);
  });
});

describe("the deployer's own rights", () => {
  const role = (name, resources) => manifest("Role", name, { rules: [{ apiGroups: ["*"], resources, verbs: ["*"] }] });
  const binding = (name, roleName) =>
    manifest("RoleBinding", name, {
      roleRef: { kind: "Role", name: roleName },
      subjects: [{ kind: "ServiceAccount", name: "ci" }],
    });
  const all = ["secrets", "configmaps", "rolebindings"];
  const user = { name: "system:serviceaccount:shop:ci", groups: [] };
  const right = (verb, resource, plan) => ({
    verb,
    group: "",
    resource,
    namespace: "shop",
    neededBy: plan?.object.key,
  });
  const asDeployer = (plans, rightsAtStake, others = []) =>
    judge(plans, { others, deployers: [{ user, rightsAtStake }] });
  const ofRecord = right("update", "secrets");

  test("are not given up for the length of a replace", () => {
    const plans = [
      create(role("new", all)),
      replace(binding("own", "old"), binding("own", "new")),
      drop(role("old", all)),
    ];
    expect(asDeployer(plans, [ofRecord]).refusals).toContain("locks-out own");
    const spare = [role("admin", all), binding("spare", "admin")];
    expect(asDeployer(plans, [ofRecord], spare).refusals).toEqual([]);
  });

  test("may move to a binding of another name, which is made first", () => {
    const plans = [unchanged(role("r", all)), create(binding("new", "r")), drop(binding("old", "r"))];
    const result = asDeployer(plans, [ofRecord]);
    expect(result.refusals).toEqual([]);
    expect(result.edges).toContain("new > old");
  });

  test("are narrowed after the writes that need them, and not before a delete that does", () => {
    const own = [update(role("r", all), role("r", ["secrets"])), unchanged(binding("own", "r"))];
    const [written, dropped] = [create(manifest("ConfigMap", "c")), drop(manifest("ConfigMap", "c"))];
    const result = asDeployer([...own, written], [right("create", "configmaps", written)]);
    expect(result.refusals).toEqual([]);
    expect(result.edges).toContain("c > r");
    expect(asDeployer([...own, dropped], [right("delete", "configmaps", dropped)]).refusals).toEqual(["locks-out r"]);
  });

  test("that a destroy ends refuse it with no word of a circle", () => {
    const plans = [drop(role("r", all)), drop(binding("own", "r"))];
    const { refusals, unverified } = asDeployer(plans, [
      ofRecord,
      ...plans.map((plan) => right("delete", "rolebindings", plan)),
    ]);
    expect({ refusals, unverified }).toEqual({ refusals: ["locks-out own", "locks-out r"], unverified: [] });
  });

  test("that two updates take from each other call for another user, not for two deploys", () => {
    const plans = [update(role("a", ["x"]), role("a", [])), update(role("b", ["y"]), role("b", []))];
    const rights = [right("patch", "x", plans[1]), right("patch", "y", plans[0])];
    const { problems } = asDeployer(plans, rights, [binding("to-a", "a"), binding("to-b", "b")]);
    expect(problems).toMatchObject([{ code: "locks-out", message: expect.stringMatching(/circle.*as another user/) }]);
  });

  describe("to write a role", () => {
    const bound = [binding("to-a", "a"), binding("to-b", "b")];
    const narrowed = (name, resource) => update(role(name, [resource]), role(name, []));
    const granting = create(role("new", ["y"]));
    const needs = (toGrant, resource) => ({ ...right("get", resource, granting), toGrant });
    const either = [needs("by-verb", "x"), needs("by-rules", "y")];

    test("are taken away only after that write, with no warning about reading", () => {
      const other = update(role("b", ["y"]), role("b", ["z"]));
      const rights = [{ ...right("get", "x", other), toGrant: "required" }, right("patch", "y", granting)];
      const result = asDeployer([narrowed("a", "x"), other, granting], rights, bound);
      expect(result.edges).toContain("b > a");
      expect(checkDeployerRights(result.stack, result.graph)).toEqual([]);
    });

    test("hold nothing up where the other way to grant stays open", () => {
      expect(asDeployer([narrowed("a", "x"), granting], either, [...bound, role("b", ["y"])]).edges).toEqual([]);
      expect(asDeployer([narrowed("b", "y"), granting], either, [...bound, role("a", ["x"])]).edges).toEqual([]);
    });

    describe("that swaps its rights with another", () => {
      const swap = [update(role("a", ["x"]), role("a", ["y"])), update(role("b", ["y"]), role("b", ["x"]))];
      const rights = [right("get", "y", swap[0]), right("get", "x", swap[1])];
      const outcome = (plans, others) => {
        const granted = rights.map((one) => ({ ...one, toGrant: "required" }));
        const { refusals, unverified } = asDeployer([...swap, ...plans], granted, [...bound, ...others]);
        return refusals.length > 0 ? "refused" : `${unverified.length} unverified`;
      };

      test("are lost in any order", () => expect(outcome([], [])).toBe("refused"));
      test("are kept by a role that is deleted last", () =>
        expect(outcome([drop(role("both", ["x", "y"]))], [binding("to-both", "both")])).toBe("0 unverified"));
      test("may be kept by a role that cannot be read", () =>
        expect(outcome([], [binding("to-admin", "admin")])).toBe("1 unverified"));
    });

    test("may come from the very binding that is written", () => {
      const plans = ["x", "y"].map((name) => update(binding(name, "r"), { ...binding(name, "r"), subjects: [] }));
      const rights = plans.map((plan) => ({ ...right("get", "pods", plan), toGrant: "required" }));
      expect(asDeployer(plans, rights, [role("r", ["pods"])])).toMatchObject({ refusals: [], edges: [] });
    });

    test("keep one way open where both go", () => {
      const { edges } = asDeployer([narrowed("a", "x"), narrowed("b", "y"), granting], either, bound);
      expect(edges).toContain("new > a");
      expect(edges).not.toContain("new > b");
    });
  });

  describe("through an aggregated ClusterRole", () => {
    const { rules } = role("any", all);
    const part = (name, to, more) => manifest("ClusterRole", name, { rules, ...more }, { labels: { to } });
    const gathering = (...values) => ({
      aggregationRule: { clusterRoleSelectors: values.map((to) => ({ matchLabels: { to } })) },
    });
    const whole = (...values) => part("whole", "none", gathering(...values));
    const own = { ...binding("own"), roleRef: { kind: "ClusterRole", name: "whole" } };
    const outcome = (plans, ...others) => {
      const { refusals, edges } = asDeployer(plans, [ofRecord], [own, ...others]);
      return [...refusals, ...edges];
    };
    const [p, moved] = [part("p", "a"), part("p", "b")];

    test.each([
      ["its part is dropped", [drop(p)], [whole("a")], ["locks-out p"]],
      ["its part is relabelled", [update(p, moved)], [whole("a")], ["locks-out p"]],
      ["its part is narrowed", [update(p, part("p", "a", { rules: [] }))], [whole("a")], ["locks-out p"]],
      ["its part is replaced", [replace(p, p)], [whole("a")], ["locks-out p"]],
      ["a part of a part is dropped", [drop(p)], [whole("m"), part("middle", "m", gathering("a"))], ["locks-out p"]],
      ["it selects other parts", [update(whole("a"), whole("b"))], [p], ["locks-out whole"]],
      ["it stops selecting a part that is not known", [update(whole("a"), whole("b"))], [], ["locks-out whole"]],
      ["a plain role starts to aggregate", [update(part("whole", "none"), whole("b"))], [], ["locks-out whole"]],
      [
        "selector and label change at once",
        [update(whole("a"), whole("b")), update(p, moved)],
        [],
        ["locks-out whole", "locks-out p"],
      ],
      ["another part has the rule too", [drop(p)], [whole("a"), part("spare", "a")], []],
      ["it selects more", [update(whole("a"), whole("a", "b"))], [], []],
      ["its part is renamed", [create(part("new", "a")), drop(p)], [whole("a")], ["new > p"]],
      ["it switches to a new part", [update(whole("a"), whole("b")), create(part("new", "b"))], [p], ["new > whole"]],
      ["a label moves to a new selector", [update(whole("a"), whole("a", "b")), update(p, moved)], [], ["whole > p"]],
    ])("when %s", (_, plans, others, expected) => expect(outcome(plans, ...others)).toEqual(expected));
  });

  test("end with its ServiceAccount", () => {
    expect(asDeployer([drop(manifest("ServiceAccount", "ci"))], []).refusals).toEqual(["locks-out ci"]);
    expect(asDeployer([drop(manifest("ServiceAccount", "other"))], []).refusals).toEqual([]);
  });
});

describe("consent", () => {
  const harms = new Map([
    ["downtime", "it stops"],
    ["data-loss", "its claims go"],
  ]);
  const lacking = (annotations, allow) => {
    const object = manifest("Pod", "p", {}, { annotations });
    const { problems, changes } = judge([replace(object, object, { harms })], { flags: { allow } });
    expect(changes[0].impact).toBe("data-loss");
    return problems.map((problem) => problem.allow);
  };

  test("is needed for each harm by itself, and a disposable object gives only that to lose data", () => {
    expect(lacking({}, [])).toEqual(["downtime", "data-loss"]);
    expect(lacking({}, ["data-loss"])).toEqual(["downtime"]);
    expect(lacking({ "leadline/disposable": "true" }, [])).toEqual(["downtime"]);
    expect(lacking({ "leadline/disposable": "true" }, ["downtime"])).toEqual([]);
  });
});

describe("a sum that cannot be known", () => {
  const plans = [create(pod("new")), replace(pod("a"), pod("a", "1")), replace(pod("b"), pod("b", "1"))];

  test("since quotas may not be listed, is unverified, and its replaces go one at a time", () => {
    expect(judge(plans, { hiddenQuotas: new Set(["/shop"]) })).toMatchObject({
      unverified: ["new", "a", "b"],
      edges: ["a > b", "b > new"],
    });
    expect(judge(plans)).toMatchObject({ unverified: [], edges: [] });
  });

  test("since a LimitRange changes under a quota, has its replaces go one at a time too", () => {
    const limits = (cpu) => manifest("LimitRange", "limits", { spec: { limits: [{ default: { cpu } }] } });
    const others = [manifest("ResourceQuota", "q", { status: { hard: { cpu: "9" } } })];
    expect(judge([update(limits("1"), limits("2")), ...plans], { others }).edges).toContain("a > b");
  });

  test("counts no room as freed by a pod that may be outside the quota's scopes", () => {
    const full = denial("exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1");
    expect(judge([replace(pod("a", "0"), pod("a", "1"), full)]).refusals).toEqual(["denied a"]);
    expect(judge([replace(pod("a", "2"), pod("a", "1"), full)]).refusals).toEqual([]);
  });
});

describe("the pods of a workload that something is deleted for", () => {
  const template = { metadata: { labels: { app: "web" } }, spec: pod("p").spec };
  const web = replace(manifest("Deployment", "web"), manifest("Deployment", "web", { spec: { template } }));
  const namespace = (level) =>
    manifest("Namespace", "shop", {}, { labels: { "pod-security.kubernetes.io/enforce": level } });
  const quota = (hard) => manifest("ResourceQuota", "q", { spec: { hard } });
  const insecure = {
    status: denial('pods "p" is forbidden: violates PodSecurity "baseline"').denial,
    isDefinite: true,
  };
  const tooLarge = {
    status: denial("exceeded quota: q, requested: cpu=2, used: cpu=0, limited: cpu=1").denial,
    isDefinite: true,
  };
  const limits = manifest("LimitRange", "l", { spec: { limits: [] } });

  test.each([
    ["pass", [], [], "verified", []],
    ["are denied", [insecure], [], "refused", []],
    ["may be denied only to the deployer", [{ ...insecure, isDefinite: false }], [], "unverified", []],
    ["meet a tighter label", [], [update(namespace("baseline"), namespace("restricted"))], "unverified", ["shop"]],
    [
      "are denied, and meet a tighter label",
      [insecure],
      [update(namespace("baseline"), namespace("restricted"))],
      "refused",
      ["shop"],
    ],
    [
      "are denied, and meet a looser label",
      [insecure],
      [update(namespace("baseline"), namespace("privileged"))],
      "unverified",
      ["shop"],
    ],
    ["meet a new LimitRange", [], [create(limits)], "unverified", ["l"]],
    ["outlive a LimitRange", [], [drop(limits)], "verified", []],
    ["meet a new quota", [], [create(quota({ cpu: "1" }))], "unverified", ["q"]],
    ["are not counted by a new quota", [], [create(quota({ services: "1" }))], "verified", []],
    [
      "exceed a quota that is raised",
      [tooLarge],
      [update(quota({ cpu: "1" }), quota({ cpu: "2" }))],
      "unverified",
      ["q"],
    ],
    ["exceed a quota that is dropped", [tooLarge], [drop(quota({ cpu: "1" }))], "unverified", ["q"]],
  ])("%s", (_, refusals, rules, verdict, awaited) => {
    const result = judge([web, ...rules], { podRefusals: new Map([[web.object.key, refusals]]) });
    expect(result.refusals).toEqual(verdict === "refused" ? ["pods-refused web"] : []);
    expect(result.unverified).toEqual(verdict === "verified" ? [] : ["web"]);
    const enforced = (result.graph.edgesTo.get(web.object.key) ?? []).filter(({ until }) => until === "enforced");
    expect(enforced.map(({ first }) => rules.find(({ object }) => object.key === first).object.ref.name)).toEqual(
      awaited,
    );
  });
});

test("a change that is refused because its write would fail is not verified", () => {
  const exposed = (name) =>
    manifest("Service", name, { spec: { type: "NodePort", ports: [{ port: 80, nodePort: 31000 }] } });
  const refused = { refusals: ["claim-taken b"], unverified: ["b"] };
  expect(judge([create(exposed("b"))], { others: [exposed("a")] })).toMatchObject(refused);
  expect(judge([create(exposed("a")), create(exposed("b"))])).toMatchObject(refused);
});
