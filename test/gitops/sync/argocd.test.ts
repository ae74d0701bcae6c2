/** What the differential test does not hold: harms, what is unverified, secrets, and what spans apps and clusters. */
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Manifest } from "../../../src/object/manifest.ts";
import { leadline } from "../../support/cli.ts";
import { type Edit, edited } from "../argocd/objects.ts";
import { applicationOf } from "../argocd/pull-request.ts";
import {
  type Answer,
  checkoutOf,
  claim,
  config,
  deployment,
  type Files,
  gitopsDiff,
  nameOf,
  object,
  service,
  URL,
} from "./scenario.ts";

const POLICY = { automated: { prune: true }, syncOptions: ["CreateNamespace=true"] };
const CASCADES = { "metadata.finalizers": ["resources-finalizer.argocd.argoproj.io"] };
const PASSWORDS = ["Tr0ub4dor-and-3", "c0rrect-Horse-9"];
const options = (text: string) => ({ annotations: { "argocd.argoproj.io/sync-options": text } });

const application = (name: string, edit: Edit = {}): Manifest =>
  edited(applicationOf(name, POLICY), { "spec.source.repoURL": URL, ...edit });
const app = (name: string, objects: (Manifest | false)[], edit?: Edit): Files => ({
  [`apps/${name}.yaml`]: [application(name, edit)],
  [`deploy/${name}/objects.yaml`]: objects,
});

let calls = 0;
const listener = createServer((socket) => {
  calls++;
  socket.destroy();
});

function webhook(): Manifest {
  const hook = {
    name: "check.example.com",
    clientConfig: { url: `https://127.0.0.1:${(listener.address() as AddressInfo).port}` },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["*"], resources: ["serviceaccounts"] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  return object("ValidatingWebhookConfiguration admissionregistration.k8s.io/v1", "check", { webhooks: [hook] });
}

function files(next: boolean): Files {
  const [label, value, password] = next ? ["shop", "2", PASSWORDS[1]] : ["web", "1", PASSWORDS[0]];
  const shared = { "spec.destination.namespace": "shared" };
  const project = { sourceRepos: ["*"], destinations: [{ server: "*", namespace: "*" }] };
  return {
    ...app("selector", [service(label), deployment(label), !next && config("old")]),
    ...app("recreated", [
      service("web"),
      deployment("web", { replicas: next ? -1 : 2 }, options("Force=true,Replace=true")),
    ]),
    ...app("idle", [config("same")]),
    ...app("kept", [config("stays"), !next && claim("data", options("Prune=false"))]),
    ...(!next &&
      app("gone", [claim("data", options("Prune=false")), config("guarded", "1", options("Delete=false"))], CASCADES)),
    ...app("giver", [config("giver"), !next && claim("moved")], shared),
    ...app("taker", [config("taker"), next && claim("moved")], shared),
    ...app("foreign", [object("Certificate cert-manager.io/v1", "web", { spec: { secretName: value } })]),
    ...app("gated", [webhook(), object("ServiceAccount", "web", {}, { labels: { value } })]),
    ...app("network", [
      edited(service("web"), { "spec.ipFamilyPolicy": "RequireDualStack", "metadata.labels": { value } }),
    ]),
    ...app("secret", [
      object("Secret", "login", { stringData: { password } }),
      object("Secret", "frozen", { immutable: true, stringData: { password } }),
      object("Secret", "mistyped", { stringData: { password, port: next ? 5432 : "5432" } }),
      config("copy", `postgres://app:${password}@db`),
    ]),
    ...(next && app("homeless", [config("a")], { "spec.syncPolicy.syncOptions": [] })),
    ...app("limited", [config("a"), next && object("Namespace", "extra")], { "spec.project": "team" }),
    "apps/team.yaml": [object("AppProject argoproj.io/v1alpha1", "team", { spec: project }, { namespace: "argocd" })],
    ...app("edge", [next && deployment("shop"), config("a")], {
      "spec.destination": { server: "https://edge.example.com", namespace: "selector" },
    }),
    ...app("parent", [!next && application("child", CASCADES), application("sibling")], {
      "spec.syncPolicy.automated": {},
      "spec.destination.namespace": "argocd",
    }),
    ...app("unquoted", [
      config("a", value),
      config("b", "1", { annotations: { "argocd.argoproj.io/sync-wave": next ? 1 : "1" } }),
    ]),
    ...app("broken", [config("a", value), deployment("web", { replicas: -1 })]),
    ...app("restricted", [
      object("Namespace", "restricted", {}, { labels: { "pod-security.kubernetes.io/enforce": "restricted" } }),
      next && deployment("web"),
    ]),
    ...app("landlord", [config("a"), !next && object("Namespace", "tenant")]),
    ...app("tenant", [config("a")], { "spec.syncPolicy.syncOptions": [] }),
    ...app("twin", [config("a", value)]),
    "apps/other-twin.yaml": [
      application("twin", { "metadata.namespace": "team", "spec.source.path": "deploy/other-twin" }),
    ],
    "deploy/other-twin/objects.yaml": [config("b", value)],
    "deploy/child/objects.yaml": [claim("data")],
    "deploy/sibling/objects.yaml": [config("a")],
  };
}

let answer: Answer;
beforeAll(async () => {
  await once(listener.listen(0, "127.0.0.1"), "listening");
  answer = await gitopsDiff(checkoutOf(files), ["apps"]);
});
afterAll(() => void listener.close());

test("a selector change fails after the prune and the Service, which is left with no pods", () => {
  expect(answer.told("selector")).toEqual(["fails", "delete ConfigMap/old", "update Service/web downtime"]);
  expect(answer.app("selector").problems).toMatchObject([
    {
      code: "invalid-object",
      field: "spec.selector",
      source: expect.stringMatching(/^deploy\/selector\/objects.yaml:\d+$/),
    },
  ]);
  expect(answer.status).toBe(1);
});

test("what Force and Replace delete and cannot create again is downtime", () => {
  expect(answer.told("recreated")).toEqual(["fails", "delete Deployment/web downtime"]);
});

test("an app that the change does not touch is listed as unchanged", () => {
  expect(answer.told("idle")).toEqual(["unchanged"]);
});

test("Prune=false keeps a claim that is dropped, but not one whose Application is deleted", () => {
  expect(answer.told("kept")).toEqual(["unchanged"]);
  expect(answer.app("kept").leftBehind).toMatchObject([
    { name: "data", action: "forget", reason: "it has Prune=false" },
  ]);
  expect(answer.told("gone")).toEqual(["deleted", "delete PersistentVolumeClaim/data data-loss"]);
  expect(answer.app("gone").leftBehind?.map(nameOf)).toEqual(["ConfigMap/guarded"]);
});

test("a claim that moves between apps may be deleted on the way", () => {
  expect(answer.told("giver")).toEqual(["syncs", "delete PersistentVolumeClaim/moved data-loss"]);
  expect(answer.app("giver").changes[0]?.notes?.[0]).toContain("Application argocd/taker");
});

test("a child that its parent does not prune stays", () => {
  expect(answer.told("child")).toEqual(["unchanged"]);
  expect(answer.app("child").warnings).toMatchObject([{ code: "app-left-behind" }]);
});

test.each([
  ["foreign", "CustomResourceDefinition is not in the repository"],
  ["gated", "ValidatingWebhookConfiguration check"],
  ["network", "the sandbox's network"],
  ["homeless", "nothing in the repository creates Namespace homeless"],
])("what the sandbox cannot judge in %s is unverified", (name, reason) => {
  expect(answer.app(name)).toMatchObject({
    outcome: "syncs",
    changes: [{ verified: false, unverified: expect.stringContaining(reason) }],
  });
});

test("no webhook is called", () => {
  expect(calls).toBe(0);
});

test("an AppProject of the repository refuses what it does not permit", () => {
  expect(answer.told("limited")).toEqual(["fails"]);
  expect(answer.app("limited").problems).toMatchObject([{ code: "not-permitted" }]);
});

test("an annotation that is not text stops the whole sync", () => {
  expect(answer.told("unquoted")).toEqual(["fails"]);
  expect(answer.app("unquoted").problems[0]?.message).toContain("Put it in quotes");
});

test("a failure that BASE has too is said to be old", () => {
  expect(answer.app("broken")).toMatchObject({ outcome: "fails", warnings: [{ code: "refused-at-base" }] });
});

test("a sync whose pods will be refused has a warning", () => {
  expect(answer.app("restricted")).toMatchObject({ outcome: "syncs", warnings: [{ code: "pods-refused" }] });
});

test("a pruned Namespace takes the objects of an app that did not change", () => {
  expect(answer.told("landlord")).toEqual(["syncs", "delete ConfigMap/a", "delete Namespace/tenant data-loss"]);
});

test("Applications of one name in two namespaces do not prune each other's objects", () => {
  const twins = answer.diff.apps.filter(({ name }) => name === "twin");
  expect(twins.flatMap(({ changes }) => changes.map(({ action }) => action))).toEqual(["update", "update"]);
});

test("each destination cluster is apart", () => {
  expect(answer.told("edge")).toEqual(["syncs", "create Deployment/web"]);
});

test("no secret value is shown, in a diff, a copy or a refusal", () => {
  expect(answer.told("secret")).toEqual(["fails", "update ConfigMap/copy", "update Secret/login"]);
  expect(
    answer
      .app("secret")
      .problems.map(({ object }) => object?.name ?? "")
      .sort(),
  ).toEqual(["frozen", "mistyped"]);
  for (const text of PASSWORDS.flatMap((one) => [one, btoa(one)]))
    expect(answer.stdout + answer.stderr).not.toContain(text);
});

test("harm gives 1 unless it is allowed, and then --detailed-exitcode gives 2", async () => {
  const cwd = checkoutOf((next) => app("db", [config("a"), !next && claim("data")]));
  const refused = await leadline(["gitops", "diff", "HEAD~1"], { cwd });
  expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining("pass --allow data-loss") });
  expect((await gitopsDiff(cwd, ["--allow", "data-loss", "--detailed-exitcode"])).status).toBe(2);
  expect(await leadline(["gitops", "diff", "HEAD", "--detailed-exitcode"], { cwd })).toMatchObject({
    status: 0,
    stdout: "Apps: 1 unchanged.\n",
  });
});
