import type { FieldChange } from "../../src/object/field-change.ts";
import { formatPath } from "../../src/object/path.ts";
import type { Change, Plan, ProjectPlan } from "../../src/plan/plan.ts";
import { type RenderOptions, renderPlan } from "../../src/report/plan.ts";

const API_VERSIONS: Record<string, string> = {
  Deployment: "apps/v1",
  StatefulSet: "apps/v1",
  Job: "batch/v1",
  Role: "rbac.authorization.k8s.io/v1",
  CustomResourceDefinition: "apiextensions.k8s.io/v1",
};

export const POD = "spec.template.spec.containers[name=app]";

/** A verified update of `Kind/name` in the namespace `shop`, unless `rest` says otherwise. */
export function change(object: string, rest: Partial<Change> = {}): Change {
  const [kind = "", name = ""] = object.split("/");
  const apiVersion = API_VERSIONS[kind] ?? "v1";
  return { apiVersion, kind, namespace: "shop", name, action: "update", impact: "none", verified: true, ...rest };
}

export function plan(changes: Change[], rest: Partial<Plan> = {}): Plan {
  const cluster = { context: "prod", server: "https://prod.example:6443", identity: "4f1c", version: "v1.34.3" };
  return {
    formatVersion: 1,
    stack: "shop",
    namespace: "shop",
    cluster,
    revision: 7,
    changes,
    problems: [],
    warnings: [],
    ...rest,
  };
}

export function changed(path: string, before: FieldChange["before"], after: FieldChange["after"]): FieldChange {
  return { path, change: "change", before, after };
}

export function many<T>(length: number, make: (index: number) => T): T[] {
  return Array.from({ length }, (_, index) => make(index));
}

export function render(shown: Plan | ProjectPlan, options: Partial<RenderOptions> = {}): Promise<string> {
  return renderPlan(shown, { format: "terminal", color: false, width: 100, verbose: false, ...options });
}

const account = change("ServiceAccount/web", { action: "create" });
const config = change("ConfigMap/web", {
  fields: [
    changed("data.level", "info", "debug"),
    changed(
      'data["nginx.conf"]',
      "server {\n  listen 80;\n  root /srv;\n}\n",
      "server {\n  listen 8080;\n  root /srv;\n}\n",
    ),
  ],
});
const secret = change("Secret/api", { fields: [{ ...changed("data.token", "(secret)", "(secret)"), secret: true }] });
const job = change("Job/migrate", {
  action: "replace",
  fields: [{ ...changed(`${POD}.image`, "shop:1.4", "shop:1.5"), forcesReplace: "field is immutable" }],
  after: [secret],
});
const web = change("Deployment/web", {
  impact: "restart",
  rollout: true,
  pods: 3,
  source: "web.yaml:12",
  after: [account, config, secret, job],
  fields: [
    {
      path: `${POD}.env[name=TOKEN]`,
      change: "add",
      after: { name: "TOKEN", valueFrom: { secretKeyRef: { name: "api", key: "token" } } },
    },
    changed(`${POD}.env[name=WORKERS].value`, "4", "8"),
    { path: `${POD}.env[name=REGION]`, change: "move", from: 3, to: 0 },
    { ...changed(`${POD}.env[name=DB].value`, "10.0.0.7", "(unknown)"), unknown: "Service shop/db" },
    {
      path: `${POD}.ports[containerPort=9090,protocol=TCP]`,
      change: "add",
      after: { containerPort: 9090, protocol: "TCP", name: "metrics" },
    },
  ],
});

/** A little of everything. */
export const SHOP = plan(
  [
    change("PersistentVolumeClaim/uploads", {
      action: "delete",
      impact: "data-loss",
      reason: "its volume is deleted with it",
    }),
    job,
    web,
    account,
    config,
    secret,
    change("Service/db", { action: "create", verified: false, unverified: "its node port is freed by this deploy" }),
    change("Service/web", { action: "unchanged", adopts: ["helm"] }),
    change("ConfigMap/edge", {
      action: "deferred",
      verified: false,
      cluster: "edge",
      waitsFor: ["Secret shop/edge", "Service shop/db"],
    }),
    change("ConfigMap/legacy", { action: "forget", reason: "it is annotated leadline/keep" }),
    change("ConfigMap/flags", { action: "unchanged" }),
  ],
  {
    hooks: [
      {
        apiVersion: "batch/v1",
        kind: "Job",
        namespace: "shop",
        name: "backup",
        event: "pre-upgrade",
        action: "replace",
        impact: "none",
        verified: true,
        fields: [{ path: "spec.backoffLimit", change: "change", before: 1, after: 3 }],
      },
    ],
    warnings: [
      {
        code: "stale-config",
        message: "Its pods read ConfigMap shop/web and will not restart.",
        object: change("Deployment/worker"),
      },
    ],
    problems: [
      {
        code: "needs-consent",
        message: "This loses data. Pass --allow data-loss to go ahead.",
        object: change("PersistentVolumeClaim/uploads"),
        source: "uploads.yaml:1",
      },
    ],
  },
);

/** A plan with `text` in every place where text from outside can stand. */
export function saturated(text: string): Plan {
  const object = { apiVersion: text, kind: text, namespace: text, name: text, cluster: text };
  const path = (key: string): string => formatPath(["spec", text, { name: text }, key]);
  const fields: FieldChange[] = [
    { ...changed(path(text), text, `${text}!`), forcesReplace: text, unknown: text },
    changed(path("lines"), `a\n${text}\nb`, `a\n${text}!\nb`),
    { path: path("block"), change: "add", after: { [text]: [{ [text]: { deep: `${text}\n${text}` } }] } },
    { path: text, change: "remove", before: text },
  ];
  const remarks = { reason: text, unverified: text, adopts: [text], waitsFor: [text], notes: [text], source: text };
  const first = change("", { ...object, ...remarks, action: "replace", impact: "downtime", verified: false, fields });
  const problems = [{ code: text, message: text, source: text, field: text, object }];
  return plan([first, change("ConfigMap/next", { fields, after: [object] })], {
    stack: text,
    namespace: text,
    cluster: { context: text, server: text, identity: text, version: text },
    hooks: [{ ...object, event: "pre-install", action: "create", impact: "none", verified: true }],
    problems,
    warnings: problems,
  });
}
