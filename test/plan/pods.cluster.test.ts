/** Nothing is deleted for a workload whose pods cannot be made, and nothing that would work is held back. */
import { expect, test } from "vitest";
import { isAtLeast, limitedKubeconfig } from "../support/cluster.ts";
import { eventually } from "../support/run.ts";
import { claim, codes, deployment, job, marked, newStack } from "./stack.ts";

const allow = ["downtime"];
const messages = ({ problems }) => problems.map(({ code, message }) => `${code}: ${message}`);

function statefulSet(name, storage, more) {
  const volumeClaimTemplates = [
    { metadata: { name: "data" }, spec: { ...claim("").spec, resources: { requests: { storage } } } },
  ];
  return {
    ...deployment(name, { replicas: 1, serviceName: name, volumeClaimTemplates, ...more }),
    kind: "StatefulSet",
  };
}

async function readyStack() {
  const stack = await newStack();
  await eventually("the account", () => stack.get("serviceaccount/default"));
  return stack;
}

test("a rename under a quota is refused only if one pod or claim alone is over the limit", async () => {
  const stack = await readyStack();
  const hard = {
    "count/deployments.apps": "1",
    "count/statefulsets.apps": "1",
    "requests.cpu": "1",
    "requests.storage": "2Gi",
  };
  const used = async () => (await stack.get("resourcequota/quota")).status?.used;
  const cpu = (amount) => ({ replicas: 1, container: { resources: { requests: { cpu: amount } } } });
  await stack.create([{ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "quota" }, spec: { hard } }]);
  await eventually("the count", async () => Object.keys((await used()) ?? {}).length === 4);
  const db = statefulSet("db", "1Gi", cpu("100m"));
  await stack.apply([deployment("old", cpu("800m")), db]);
  await eventually("the pods", async () => (await used())["requests.cpu"] === "900m");

  expect(messages(await stack.plan([deployment("new", cpu("2")), statefulSet("store", "5Gi", cpu("100m"))]))).toEqual([
    expect.stringMatching(/^pods-refused: .*one pod alone needs more requests.cpu .*skip-pod-check/),
    expect.stringMatching(/^pods-refused: .*one claim alone needs more requests.storage/),
  ]);
  for (const harmless of [
    deployment("new", { ...cpu("2"), replicas: 0 }),
    deployment("new", { ...cpu("800m"), pod: { serviceAccountName: "later" } }),
    marked(deployment("new", cpu("2")), { "skip-pod-check": "true" }),
  ])
    expect(messages(await stack.plan([harmless, db]))).toEqual([]);
  // Its first claim exists, and is not made again.
  const grown = statefulSet("db", "5Gi", cpu("200m"));
  expect(messages(await stack.plan([deployment("old", cpu("800m")), grown], { allow }))).toEqual([]);

  await stack.apply([deployment("new", cpu("800m")), db]);
  expect(await stack.get("deployment/old")).toBeNull();
});

test("a workload is not deleted once Pod Security refuses its next pods", async () => {
  const stack = await readyStack();
  const namespace = (level) => ({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: stack.namespace, labels: { "pod-security.kubernetes.io/enforce": level } },
  });
  const db = statefulSet("db", "1Gi");
  await stack.apply([namespace("privileged"), job("once"), db], { adopt: true });
  await eventually("the pod", () => stack.get("pod/db-0"));
  const { uid } = (await stack.get("job/once")).metadata;
  const next = [namespace("restricted"), job("once", { image: "app:2" }), db];

  const { changes } = await stack.plan(next, { allow });
  expect(changes.find(({ name }) => name === "once").unverified).toContain("bears on its pods");
  await expect(stack.apply(next, { allow, timeoutMs: 500 })).rejects.toThrow(
    /violates PodSecurity.*Nothing was deleted/,
  );
  expect((await stack.get("job/once")).metadata.uid).toBe(uid);
  expect(codes((await stack.plan(next, { allow })).problems)).toEqual(["pods-refused"]);

  // Neither makes a pod: the Job is suspended, and the new StatefulSet adopts the old one's.
  const idle = [namespace("restricted"), job("once", { image: "app:2", suspend: true }), statefulSet("db", "2Gi")];
  expect(messages(await stack.plan(idle, { allow }))).toEqual([]);
  await stack.apply([namespace("privileged"), ...next.slice(1)], { allow });
  expect((await stack.get("job/once")).metadata.uid).not.toBe(uid);
});

test("a deployer who may not create pods replaces a Job, unless its pod is over a quota's limit", async () => {
  const stack = await readyStack();
  const rules = [
    {
      apiGroups: ["batch"],
      resources: ["jobs"],
      verbs: ["create", "get", "list", "watch", "update", "patch", "delete"],
    },
    { apiGroups: ["", "coordination.k8s.io"], resources: ["secrets", "configmaps", "leases"], verbs: ["*"] },
    { apiGroups: [""], resources: ["resourcequotas"], verbs: ["list"] },
  ];
  const kubeconfig = await limitedKubeconfig({ namespace: stack.namespace, rules });
  function sized(cpu) {
    const containers = [{ name: "app", image: "app:1", resources: { requests: { cpu } } }];
    return [{ ...job("once"), spec: { template: { spec: { restartPolicy: "Never", containers } } } }];
  }
  await stack.kubectl(["create", "quota", "quota", "--hard=requests.cpu=1"]);
  await stack.apply(sized("500m"), { kubeconfig });

  expect(codes((await stack.plan(sized("2"), { kubeconfig, allow })).problems)).toEqual(["pods-refused"]);
  const { plan } = await stack.apply(sized("1"), { kubeconfig, allow });
  expect(plan.changes).toMatchObject([{ action: "replace", verified: true }]);

  // A LimitRange that the deployer cannot see keeps this pod out of the quota's scope.
  const limits = [{ type: "Container", defaultRequest: { cpu: "100m" } }];
  await stack.create([{ apiVersion: "v1", kind: "LimitRange", metadata: { name: "defaults" }, spec: { limits } }]);
  await stack.kubectl(["create", "quota", "unsized", "--hard=pods=0", "--scopes=BestEffort"]);
  expect(messages(await stack.plan([job("once", { image: "app:2" })], { kubeconfig, allow }))).toEqual([]);
});

/** A policy over the pods of the stack's namespace. */
function podPolicy({ namespace }, expression) {
  const [apiVersion, metadata] = ["admissionregistration.k8s.io/v1", { name: namespace }];
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
  return [
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata,
      spec: { matchConstraints: { resourceRules, namespaceSelector }, validations: [{ expression }] },
    },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: { policyName: metadata.name, validationActions: ["Deny"] },
    },
  ];
}

test.runIf(isAtLeast("1.30"))("a policy that lets only controllers make pods does not stop a replace", async () => {
  const stack = await readyStack();
  await stack.apply([job("once")]);
  await stack.create(podPolicy(stack, "request.userInfo.username.endsWith('-controller')"));
  const next = [job("once", { image: "app:2" })];
  await eventually("the policy", async () => !(await stack.plan(next, { allow })).changes[0].verified);

  const { plan } = await stack.apply(next, { allow });
  expect(plan.changes).toMatchObject([{ action: "replace", unverified: expect.stringContaining("its controller") }]);
});

test.runIf(isAtLeast("1.30"))("a policy sees the labels that a controller gives its pods", async () => {
  const stack = await readyStack();
  const objects = [job("once"), deployment("web", { replicas: 1 }), statefulSet("db", "1Gi"), job("banned")];
  await stack.apply(objects);
  const allowed = [
    "object.metadata.labels[?'batch.kubernetes.io/job-name'].orValue('') == 'once'",
    "object.metadata.labels[?'statefulset.kubernetes.io/pod-name'].orValue('') == 'db-0'",
    "'pod-template-hash' in object.metadata.labels",
  ];
  await stack.create(podPolicy(stack, allowed.join(" || ")));

  const next = [
    job("once", { image: "app:2" }),
    deployment("web", { replicas: 1, container: { image: "app:2" } }),
    statefulSet("db", "1Gi", { container: { image: "app:2" } }),
    job("banned", { image: "app:2" }),
  ];
  const options = { allow, replace: ["Deployment/web", "StatefulSet/db"] };
  const refused = async () => (await stack.plan(next, options)).problems.map(({ object }) => object.name);
  await eventually("the policy", async () => (await refused()).length > 0);
  expect(await refused()).toEqual(["banned"]);
});
