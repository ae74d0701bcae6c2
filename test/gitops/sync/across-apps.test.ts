/** What a change does to apps whose own files it does not touch. */
import { delimiter, dirname } from "node:path";
import { beforeAll, expect, test } from "vitest";
import type { JsonObject } from "../../../src/object/json.ts";
import { toYaml } from "../../../src/source/yaml-writer.ts";
import { tool } from "../../support/tools.ts";
import { applicationSet, applicationSpec, helmRelease, kustomization } from "../render/repository.ts";
import {
  type Answer,
  checkoutOf,
  claim,
  config,
  deployment,
  type Files,
  gitopsDiff,
  object,
  service,
  URL,
} from "./scenario.ts";

const POLICY = { automated: { prune: true }, syncOptions: ["CreateNamespace=true"] };
const PASSWORDS = { old: "Tr0ub4dor-and-3", new: "c0rrect-Horse-9" };
const specOf = (path: string, namespace: string) => ({
  ...applicationSpec({ path }, namespace, URL),
  syncPolicy: POLICY,
});
const application = (name: string, namespace: string) =>
  object("Application argoproj.io/v1alpha1", name, { spec: specOf(name, namespace) }, { namespace: "argocd" });

const setOf = (name: string, app: string, spec: JsonObject = {}) =>
  applicationSet(name, {
    generators: [{ list: { elements: [{ app }] } }],
    template: { metadata: { name: "{{app}}" }, spec: specOf("storage", "{{app}}") },
    ...spec,
  });

const chart = (name: string, version: string, template: string): Files => ({
  [`charts/${name}/Chart.yaml`]: toYaml({ apiVersion: "v2", name, version }),
  [`charts/${name}/templates/all.yaml`]: template,
});

const definition = (kind: string, ...versions: JsonObject[]) =>
  object("CustomResourceDefinition apiextensions.k8s.io/v1", `${kind.toLowerCase()}s.example.com`, {
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { kind, plural: `${kind.toLowerCase()}s` },
      versions: versions.map((version) => ({
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object" } },
        ...version,
      })),
    },
  });

function files(next: boolean): Files {
  const age = next ? "new" : "old";
  const hook = config("migrate", "1", { annotations: { "helm.sh/hook": "pre-upgrade" } });
  const values = { password: PASSWORDS[age] };
  const login = applicationSpec({ path: "charts/login", helm: { valuesObject: values } }, "login", URL);
  const secret = object("Secret", "login", { stringData: { password: "{{ .Values.password }}" } });
  return {
    "apps/argocd.yaml": [
      setOf(`${age}-set`, "cascaded"),
      setOf(`${age}-careful-set`, "preserved", { syncPolicy: { preserveResourcesOnDeletion: true } }),
      application("original", "shop"),
      next && application("copy", "shop"),
      ...["definitions", "queues", "router", "pods"].map((name) => application(name, "split")),
      ...["switch", "blue", "green"].map((name) => application(name, "colours")),
      setOf("login-set", "login", { template: { metadata: { name: "login" }, spec: login } }),
    ],
    "storage/claim.yaml": [claim("data")],
    "original/web.yaml": [deployment("web")],
    "copy/web.yaml": [deployment("copy")],
    "definitions/queue.yaml": [definition("Queue", { name: "v1", served: !next, storage: false }, { name: "v2" })],
    "queues/mail.yaml": [object("Queue example.com/v1", "mail")],
    "router/service.yaml": [service(next ? "mistyped" : "backend")],
    "pods/web.yaml": [deployment("backend")],
    "switch/service.yaml": [service(next ? "green" : "blue")],
    "blue/web.yaml": [deployment("blue", {}, { name: "blue" })],
    "green/web.yaml": [deployment("green", {}, { name: "green" })],

    "apps/flux.yaml": [
      kustomization(`${age}-parent`, "./middle"),
      kustomization("releases", "./releases"),
      kustomization("databases", "./databases", { targetNamespace: "databases" }),
    ],
    "middle/middle.yaml": [kustomization("middle", "./leaf")],
    "leaf/release.yaml": [helmRelease("leaf", { chart: "charts/storage" }, { targetNamespace: "leaf" })],
    "releases/all.yaml": [
      helmRelease("bumped", { chart: "charts/bumped" }),
      helmRelease("sign-in", { chart: "charts/login" }, { values: { password: `${PASSWORDS[age]}-flux` } }),
      !next && helmRelease("operator", { chart: "charts/operator" }),
    ],
    "databases/orders.yaml": [object("Database example.com/v1", "orders")],
    ...chart("login", "1.0.0", toYaml(secret)),
    ...chart("storage", "1.0.0", toYaml(claim("data"))),
    ...chart("operator", "1.0.0", toYaml(definition("Database", { name: "v1" }))),
    ...chart("bumped", next ? "1.0.1" : "1.0.0", `${toYaml(config("same"))}---\n${toYaml(hook)}`),
  };
}

let answer: Answer;
beforeAll(async () => {
  const folders = [await tool("helm", "kubernetes-helm=4"), await tool("kubectl")].map(dirname);
  answer = await gitopsDiff(checkoutOf(files), ["apps"], { PATH: [...folders, process.env.PATH].join(delimiter) });
});

test("a renamed ApplicationSet takes its apps' data along, unless it preserves it", () => {
  expect(answer.told("cascaded")).toEqual(["syncs", "replace PersistentVolumeClaim/data data-loss"]);
  expect(answer.app("cascaded").warnings).toMatchObject([{ code: "app-recreated" }]);
  expect(answer.told("preserved")).toEqual(["unchanged"]);
});

test("a renamed Kustomization uninstalls the releases below it, at any depth", () => {
  expect(answer.told("middle")).toEqual(["syncs", "replace HelmRelease/leaf data-loss"]);
  expect(answer.told("leaf")).toEqual(["syncs", "replace PersistentVolumeClaim/data data-loss"]);
});

test("a release's CRD takes the objects of an unchanged app with it", () => {
  expect(answer.told("operator")).toEqual([
    "deleted",
    expect.stringMatching(/^delete CustomResourceDefinition.* data-loss$/),
    expect.stringMatching(/^delete Database\/orders/),
  ]);
});

test("an unchanged app fails once its kind, or its version of it, is no longer served", () => {
  for (const name of ["databases", "queues"]) expect(answer.told(name)).toEqual(["fails"]);
  expect(answer.diff.apps.filter(({ name }) => name === "queues")).toHaveLength(1);
});

test("a Service is judged by the pods of the other apps", () => {
  expect(answer.told("router")).toEqual(["syncs", "update Service/web downtime"]);
  expect(answer.told("switch")).toEqual(["syncs", "update Service/web"]);
});

test("a new app meets the object that an unchanged one has under the same name", () => {
  expect(answer.app("copy")).toMatchObject({ outcome: "fails", problems: [{ field: "spec.selector" }] });
  expect(answer.told("original")).toEqual(["unchanged"]);
});

test("a Secret's value is masked in the values that a parent gives its app", () => {
  for (const name of ["login", "sign-in"]) expect(answer.told(name)).toEqual(["syncs", "update Secret/login"]);
  for (const password of Object.values(PASSWORDS)) expect(answer.stdout).not.toContain(password);
});

test("a new chart version runs the hooks, though no object changes", () => {
  expect(answer.app("bumped")).toMatchObject({ outcome: "syncs", changes: [], hooks: [{ name: "migrate" }] });
});
