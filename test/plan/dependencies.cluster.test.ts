/** What `dependencies.test.ts` cannot show without a server: what is read for the rules, and what the applier then does. */
import { expect, test } from "vitest";
import { proxyFor } from "../cluster/rig.ts";
import { isAtLeast, kubeconfigWith, tryKubectl } from "../support/cluster.ts";
import { eventually } from "../support/run.ts";
import { actions, claim, codes, configMap, deployment, newStack, service } from "./stack.ts";

const quota = (hard) => ({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "quota" }, spec: { hard } });
const counted = (stack, resource, used) =>
  eventually(
    "the quota's count",
    async () => (await stack.get("resourcequota/quota")).status?.used?.[resource] === used,
  );

test("a quota that --target leaves out excuses nothing", async () => {
  const stack = await newStack();
  await stack.apply([quota({ services: "0" })]);
  await counted(stack, "services", "0");
  const next = [quota({ services: "1" }), service("web")];

  expect(codes((await stack.plan(next, { targets: ["Service/web"] })).problems)).toEqual(["denied"]);
  expect(actions((await stack.apply(next)).plan)).toEqual({ "ResourceQuota/quota": "update", "Service/web": "create" });
});

test("an update that a quota denies today is made once a delete has made its room", async () => {
  const stack = await newStack();
  const exposed = (name) => service(name, undefined, { type: "NodePort" });
  await stack.apply([quota({ "services.nodeports": "1" }), exposed("old"), service("web")]);
  await counted(stack, "services.nodeports", "1");

  await stack.apply([quota({ "services.nodeports": "1" }), exposed("web")]);

  expect([(await stack.get("service/web")).spec.type, await stack.get("service/old")]).toEqual(["NodePort", null]);
});

test("a renamed quota that is deleted to make room is made again, though another write fails", async () => {
  const [stack, proxy] = await Promise.all([newStack(), proxyFor()]);
  await stack.apply([quota({ services: "0" })]);
  await counted(stack, "services", "0");
  proxy.decide = ({ writes, path }) =>
    writes && path.endsWith("/configmaps/app") ? { do: "answer", status: 400, message: "not today" } : undefined;
  const next = [{ ...quota({ services: "1" }), metadata: { name: "renamed" } }, service("web"), configMap("app")];

  await expect(stack.apply(next, { kubeconfig: proxy.kubeconfig })).rejects.toThrow("not today");
  expect((await stack.kubectl(["get", "quota", "-oname"])).trim()).toBe("resourcequota/renamed");
});

test("a pod is not deleted for one that a second quota denies once it has its defaults", async () => {
  const stack = await newStack();
  const limits = [{ type: "Container", defaultRequest: { cpu: "400m" } }];
  const pod = (name, ...names) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name },
    spec: { containers: names.map((one) => ({ name: one, image: "app" })) },
  });
  await stack.create([
    { ...quota({ "requests.cpu": "1" }), metadata: { name: "cpu" } },
    quota({ pods: "1" }),
    { apiVersion: "v1", kind: "LimitRange", metadata: { name: "limits" }, spec: { limits } },
  ]);
  await counted(stack, "pods", "0");
  await eventually("the account", () => stack.get("serviceaccount/default"));
  await eventually("the other count", async () => (await stack.get("resourcequota/cpu")).status?.used);
  await stack.apply([pod("old", "a")], { wait: false });

  const { problems } = await stack.plan([pod("new", "a", "b", "c")]);
  expect(problems.map(({ message }) => message)).toEqual([expect.stringContaining("requests.cpu")]);

  // Someone else lowers the quota between the plan and the write.
  async function confirm() {
    await stack.patch("resourcequota/cpu", { spec: { hard: { "requests.cpu": "500m" } } }, "admin");
    await eventually(
      "the limit",
      async () => (await stack.get("resourcequota/cpu")).status.hard["requests.cpu"] === "500m",
    );
    return true;
  }
  const late = stack.apply([pod("new", "a", "b")], { wait: false, timeoutMs: 500, confirm });
  await expect(late).rejects.toThrow(/requests\.cpu.*Nothing was deleted/);
  expect(await stack.get("pod/old")).not.toBeNull();

  await stack.apply([pod("new", "a")], { wait: false });
  expect(await stack.get("pod/old")).toBeNull();
});

test("a generated ConfigMap stays while a pod uses it, and a later apply deletes it", async () => {
  const stack = await newStack();
  const [old, next] = ["settings-5h2k9m7b4d", "settings-c8t6g2f4hk"];
  const version = (name, more) => [
    configMap(name),
    deployment("web", { replicas: 1, container: { envFrom: [{ configMapRef: { name } }] }, ...more }),
  ];
  const usedByPods = () => stack.kubectl(["get", "pods", "-ojsonpath={..configMapRef.name}"]);
  await stack.apply(version(old));
  await eventually("the pod", async () => (await usedByPods()) === old);

  const events = [];
  await stack.apply(version(next, { paused: true }), { onProgress: (event) => events.push(event) });
  expect(events.flatMap(({ problem }) => problem?.code ?? [])).toEqual(["not-deleted"]);
  expect(await stack.get(`configmap/${old}`)).not.toBeNull();
  const idle = await stack.plan(version(next, { paused: true }));
  expect(actions(idle)).toEqual({});
  expect(idle.changes.at(-1).notes).toEqual([expect.stringContaining("pods still use it")]);

  await stack.kubectl(["delete", "replicasets", "--all", "--cascade=foreground"]);
  await eventually("the old pod to go", async () => !(await usedByPods()).includes(old));
  expect(actions((await stack.apply(version(next, { paused: true }))).plan)).toEqual({
    [`ConfigMap/${old}`]: "delete",
  });
  expect(await stack.get(`configmap/${old}`)).toBeNull();
});

test("an object that a controller owns is not adopted, and one that it has taken over is not deleted", async () => {
  const stack = await newStack();
  await stack.create([configMap("owner"), configMap("theirs")]);
  await stack.apply([configMap("kept"), configMap("taken")]);
  const { uid } = (await stack.get("configmap/owner")).metadata;
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid, controller: true }];
  for (const name of ["theirs", "taken"])
    await stack.patch(`configmap/${name}`, { metadata: { ownerReferences } }, "operator");

  const plan = await stack.plan([configMap("kept"), configMap("theirs")], { adopt: true });

  expect(codes(plan.problems)).toEqual(["controller-owned"]);
  expect(actions(plan)).toEqual({ "ConfigMap/taken": "forget" });
});

test("a dropped custom resource is deleted, though its CRD stops serving its version in the same deploy", async () => {
  const stack = await newStack();
  const group = `${stack.namespace}.example.test`;
  const schema = { openAPIV3Schema: { type: "object" } };
  const crd = (isOldServed) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `things.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Thing", plural: "things" },
      versions: [
        { name: "v1", served: isOldServed, storage: false, schema },
        { name: "v2", served: true, storage: true, schema },
      ],
    },
  });
  await stack.apply([crd(true), { apiVersion: `${group}/v1`, kind: "Thing", metadata: { name: "old" } }]);

  await stack.apply([crd(false)]);

  const { items } = JSON.parse(await stack.kubectl(["get", "--raw", `/apis/${group}/v2/things`]));
  expect(items).toEqual([]);
  await stack.destroy();
});

test("no Service is deleted for one whose node ports are wrong", async () => {
  const stack = await newStack();
  await stack.apply([service("web", undefined, { type: "NodePort" })]);
  const { nodePort } = (await stack.get("service/web")).spec.ports[0];
  const port = (number, more) => ({ name: `p${number}`, port: number, nodePort, ...more });
  const refusal = async (name, type, ports) => {
    const { problems } = await stack.plan([service(name, undefined, { type, ports })], { allow: ["downtime"] });
    return problems.map(({ code, message }) => `${code}: ${message}`).join();
  };

  expect(await refusal("web", "NodePort", [port(80), port(443)])).toMatch(new RegExp(`^invalid-object: .*${nodePort}`));
  expect(await refusal("renamed", "NodePort", [port(80), port(443)])).toMatch(/^invalid-object/);
  expect(await refusal("renamed", "ClusterIP", [port(80)])).toMatch(/^invalid-object/);
  expect(await refusal("renamed", "NodePort", [port(80), port(443, { nodePort: 3443 })])).toMatch(/^claim-doubtful/);
  expect(await refusal("renamed", "NodePort", [port(80)])).toBe("");
});

test.runIf(isAtLeast("1.30"))(
  "a policy that would judge the record is warned of, and refuses the plan once it does",
  async () => {
    const stack = await newStack();
    const [name, apiVersion] = [stack.namespace, "admissionregistration.k8s.io/v1"];
    const matchConstraints = {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } },
      resourceRules: [
        { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources: ["secrets"] },
      ],
    };
    const rules = [
      {
        apiVersion,
        kind: "ValidatingAdmissionPolicy",
        metadata: { name },
        spec: { matchConstraints, validations: [{ expression: "false" }] },
      },
      {
        apiVersion,
        kind: "ValidatingAdmissionPolicyBinding",
        metadata: { name },
        spec: { policyName: name, validationActions: ["Deny"] },
      },
    ];
    expect(codes((await stack.plan(rules)).warnings)).toEqual(["policy-judges-record"]);

    await stack.create(rules);
    const [problem] = await eventually("the policy to hold", async () => {
      const { problems } = await stack.plan([configMap("a")]);
      return problems.length > 0 && problems;
    });
    expect(problem).toMatchObject({ code: "denied", message: expect.stringContaining("the stack's record") });
  },
);

test("a Namespace takes along nothing that the plan does not show, without consent", async () => {
  const stack = await newStack();
  const name = `${stack.namespace}-data`;
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
  const inside = (object) => ({ ...object, metadata: { ...object.metadata, namespace: name } });
  await stack.apply([namespace, inside(claim("data")), inside(configMap("a")), configMap("anchor")]);
  const refusals = async (objects, ...targets) =>
    (await stack.plan(objects, targets.length > 0 ? { targets } : {})).problems.map(
      ({ code, object }) => `${code} ${object.name}`,
    );

  expect(await refusals([configMap("anchor")], "Namespace/*")).toEqual([`still-used ${name}`]);
  expect(await refusals([configMap("anchor")], "Namespace/*", `*/${name}/*`)).toEqual(["needs-consent data"]);

  // It has the stack's manager, and the record does not list it.
  const manager = `leadline/${stack.namespace}/test`;
  await stack.kubectl(
    ["apply", "--server-side", "--field-manager", manager, "-f", stack.write([inside(configMap("stray"))])],
    { namespace: name },
  );
  expect(await refusals([configMap("anchor")])).toContain(`needs-consent ${name}`);
});

test("the deployer keeps the part of an aggregated ClusterRole that its rights come from", async () => {
  const stack = await newStack();
  const { namespace } = stack;
  const apiGroup = "rbac.authorization.k8s.io";
  const rbac = (kind, name, body, to) => ({
    apiVersion: `${apiGroup}/v1`,
    kind,
    metadata: { name: `${namespace}-${name}`, labels: to && { [namespace]: to } },
    ...body,
  });
  const gathering = (to) => ({ aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [namespace]: to } }] } });
  const part = (name, to) =>
    rbac("ClusterRole", name, { rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }] }, to);
  await stack.create([
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "ci" } },
    rbac("ClusterRole", "whole", gathering("whole")),
    rbac("ClusterRole", "middle", gathering("middle"), "whole"),
    rbac("ClusterRoleBinding", "ci", {
      roleRef: { apiGroup, kind: "ClusterRole", name: `${namespace}-whole` },
      subjects: [{ kind: "ServiceAccount", name: "ci", namespace }],
    }),
  ]);
  await stack.apply([part("old", "middle"), configMap("anchor")]);
  const kubeconfig = kubeconfigWith({ namespace, token: (await stack.kubectl(["create", "token", "ci"])).trim() });
  const mayDeploy = async () =>
    (await tryKubectl(["auth", "can-i", "update", "secrets"], { kubeconfig, namespace })).status === 0;
  await eventually("the aggregated rights", mayDeploy);

  for (const parts of [[], [part("old", "elsewhere")]])
    expect(codes((await stack.plan([...parts, configMap("anchor")], { kubeconfig })).problems)).toEqual(["locks-out"]);
  expect(actions((await stack.apply([part("new", "middle"), configMap("anchor")], { kubeconfig })).plan)).toEqual({
    [`ClusterRole/${namespace}-new`]: "create",
    [`ClusterRole/${namespace}-old`]: "delete",
  });
  expect(await mayDeploy()).toBe(true);
});
