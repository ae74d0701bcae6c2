import { describe, expect, onTestFinished, test, vi } from "vitest";
import { proxyFor } from "../cluster/rig.ts";
import { leadline } from "../support/cli.ts";
import { kubeconfigWith, limitedKubeconfig, sharedKubeconfig } from "../support/cluster.ts";
import { configMap, newStack } from "./stack.ts";

const GOOD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\n---\n";
const WEB = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: app:1
`;

/** Applies, and holds the failure to what every one must be: a single message, no stack trace, and no write. */
async function failure(text, kubeconfigFor = async () => sharedKubeconfig(), more = []) {
  const stack = await newStack();
  const args = [
    "apply",
    stack.write(text),
    "--stack",
    "s",
    "-n",
    stack.namespace,
    "--yes",
    "--no-wait",
    "--json",
    ...more,
  ];
  const { status, stdout, stderr } = await leadline(args, { kubeconfig: await kubeconfigFor(stack.namespace) });
  expect(status).toBe(1);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(await stack.kubectl(["get", "configmaps,secrets,leases,deployments", "-oname"])).not.toMatch(
    /good|leadline|web/,
  );
  const { problems } = JSON.parse(stdout);
  expect(problems).toHaveLength(1);
  expect(stderr).toContain(problems[0].message);
  return `${problems[0].source?.replace(/.*[/\\]/, "") ?? "-"} ${problems[0].code} ${problems[0].message}`;
}

describe.concurrent("one clear message, and no write", () => {
  test.each([
    ["bad YAML", `${GOOD}a: [1\nb: 2\n`, /^stack.yaml:\d+ /],
    [
      "an unknown kind",
      `${GOOD}${WEB.replace("Deployment", "Deploymnet")}`,
      /^stack.yaml:5 unknown-kind .*Did you mean "Deployment"/,
    ],
    [
      "a removed version",
      `${GOOD}${WEB.replace("apps/v1", "extensions/v1beta1")}`,
      /^stack.yaml:5 unserved-version .*Use apps\/v1\./,
    ],
    [
      "a retired beta",
      `${GOOD}apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}\n`,
      /unserved-version .*Use batch\/v1\./,
    ],
    [
      "a misspelt field",
      `${GOOD}${WEB}          imagePulPolicy: Always\n`,
      /^stack.yaml:17 invalid-object .*imagePulPolicy is not a known field. Did you mean "imagePullPolicy"/,
    ],
    [
      "a wrong type",
      `${GOOD}${WEB}          env: [{name: A, value: 1}]\n`,
      /^stack.yaml:17 invalid-object .*value must be text.*quotes/,
    ],
    [
      "an invalid value",
      `${GOOD}${WEB}          ports: [{containerPort: 70000}]\n`,
      /^stack.yaml:17 invalid-object .*70000/,
    ],
    [
      "an object declared twice",
      `${GOOD}${WEB}---\n${WEB}          args: [other]\n`,
      /^stack.yaml:18 duplicate-object .*stack.yaml:5/,
    ],
    [
      "a name that is a path",
      `${GOOD}apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ../secrets/x}\n`,
      /^stack.yaml:\d .*name/,
    ],
    [
      "a namespace that does not exist",
      `${GOOD}apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: nowhere}\n`,
      /^stack.yaml:5 namespace-missing .*nowhere/,
    ],
    ["no objects", "# nothing\n", /no-objects .*leadline destroy/],
  ])("%s", async (_, text, expected) => {
    expect(await failure(text)).toMatch(expected);
  });

  test("an unreachable server", async () => {
    expect(await failure(GOOD, () => kubeconfigWith({ server: "https://127.0.0.1:1" }))).toMatch(
      /unreachable .*127\.0\.0\.1:1/,
    );
  });

  test("credentials that no longer hold", async () => {
    expect(await failure(GOOD, () => kubeconfigWith({ token: "expired" }))).toMatch(/unauthorized /);
  });

  test("a missing right", async () => {
    const rules = [{ apiGroups: ["", "coordination.k8s.io"], resources: ["*"], verbs: ["*"] }];
    const said = await failure(`${GOOD}${WEB}`, (namespace) => limitedKubeconfig({ namespace, rules }));
    expect(said).toMatch(/^stack.yaml:5 forbidden .*cannot get resource "deployments"/);
  });

  test("a stack namespace that does not exist", async () => {
    expect(await failure(`${GOOD}${WEB}`, undefined, ["-n", "absent"])).toMatch(
      /namespace-missing .*--create-namespace/,
    );
  });
});

test("a stack may not declare its own record", async () => {
  expect(await failure(`${GOOD}apiVersion: v1\nkind: Secret\nmetadata: {name: leadline.s}\n`)).toMatch(
    /^stack.yaml:5 reserved-name Secret \S+leadline.s is where the stack keeps its record/,
  );
});

test("an object whose dry runs the server breaks off is one problem, and the rest is still planned", async () => {
  const [stack, proxy] = await Promise.all([newStack(), proxyFor()]);
  // It also bounds the pauses between tries.
  vi.stubEnv("LEADLINE_REQUEST_TIMEOUT", "10");
  onTestFinished(() => vi.unstubAllEnvs());
  proxy.decide = ({ method, path }) => (method !== "GET" && path.endsWith("/fatal") ? { do: "reset" } : undefined);
  const { changes, problems } = await stack.plan([configMap("fatal"), configMap("fine")], {
    kubeconfig: proxy.kubeconfig,
  });
  expect(problems).toMatchObject([{ object: { name: "fatal" }, message: expect.stringContaining("makes it panic") }]);
  expect(changes).toContainEqual(expect.objectContaining({ name: "fine", action: "create", verified: true }));
});
