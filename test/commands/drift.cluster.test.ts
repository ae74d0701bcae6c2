import { expect, test } from "vitest";
import type { JsonObject } from "../../src/object/json.ts";
import type { Drift } from "../../src/operations/drift.ts";
import { leadline } from "../support/cli.ts";
import { freshNamespace, kubectl, sharedKubeconfig } from "../support/cluster.ts";
import { deployment, jsonOf, object, stream } from "./support.ts";

async function deployed(objectsIn: (namespace: string) => JsonObject[]) {
  const namespace = await freshNamespace("drift");
  const stdin = stream(...objectsIn(namespace));
  const cli = (...args: string[]) =>
    leadline([...args, "--stack", "shop", "-n", namespace], { kubeconfig: sharedKubeconfig(), stdin });
  const hand = (...args: string[]) => kubectl(args, { namespace, stdin });
  jsonOf(await cli("apply", "-", "--yes", "--no-wait", "--json"));
  return {
    namespace,
    cli,
    hand,
    patch: (target: string, manager: string, body: object) =>
      hand("patch", target, `--field-manager=${manager}`, "-p", JSON.stringify(body)),
    async drifted(status: number): Promise<string[]> {
      const { objects } = jsonOf<Drift>(await cli("drift", "--json"), status);
      return objects
        .flatMap(({ fields }) => fields.map(({ path, undeclared }) => (undeclared ? `+${path}` : path)))
        .sort();
    },
  };
}

test("a restart, a count that nobody declared and what controllers add are no drift", async () => {
  const webhook = (name: string, caBundle?: string) => ({
    name: `${name}.example.com`,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    clientConfig: { service: { name: "none", namespace: "default" }, caBundle },
  });
  const { namespace, hand, patch, drifted } = await deployed((name) => [
    {
      ...deployment("web"),
      spec: { ...(deployment("web") as JsonObject & { spec: JsonObject }).spec, replicas: undefined },
    },
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, {
      webhooks: [webhook("absent"), webhook("blank", "Cg==")],
    }),
  ]);
  await hand("rollout", "restart", "deployment/web");
  await hand("scale", "deployment/web", "--replicas=3");
  await patch("deployment/web", "mesh-operator", { metadata: { annotations: { "mesh/seen": "1" } } });
  await patch("deployment/web", "external-dns", { metadata: { annotations: { "dns/seen": "1" } } });
  const webhooks = ["absent", "blank"].map((name) => ({
    name: `${name}.example.com`,
    clientConfig: { caBundle: "Y2E=" },
  }));
  await patch(`validatingwebhookconfiguration/${namespace}`, "anything", { webhooks });
  expect(await drifted(0)).toEqual([]);
});

test("defaults and zero values are no drift when another manager has applied the same manifest", async () => {
  const pod = {
    hostNetwork: false,
    automountServiceAccountToken: false,
    containers: [{ name: "app", image: "db", args: [] }],
  };
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1024Mi" } } };
  const spec = {
    selector: { matchLabels: { app: "db" } },
    template: { metadata: { labels: { app: "db" } }, spec: pod },
    volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
  };
  const { hand, patch, drifted } = await deployed(() => [object("apps/v1", "StatefulSet", "db", { spec })]);
  await hand("apply", "--server-side", "--force-conflicts", "--field-manager=other", "-f", "-");
  await hand("set", "image", "statefulset/db", "app=db:hot");
  await patch("statefulset/db", "alice", { spec: { template: { spec: { automountServiceAccountToken: null } } } });
  expect(await drifted(2)).toEqual([
    "spec.template.spec.automountServiceAccountToken",
    "spec.template.spec.containers[name=app].image",
  ]);
});

test("what others added is listed apart from what an apply puts back", async () => {
  const { cli, hand, drifted } = await deployed(() => [deployment("web")]);
  await hand("set", "image", "deployment/web", "app=shop:hot");
  await hand("set", "env", "deployment/web", "DEBUG=1");
  await hand("label", "deployment/web", "team=x");
  const added = ["+metadata.labels.team", "+spec.template.spec.containers[name=app].env[name=DEBUG]"];
  expect(await drifted(2)).toEqual([...added, "spec.template.spec.containers[name=app].image"]);
  expect((await cli("drift")).stdout).toMatch(/put these back[^]*shop:hot[^]*Others added[^]*DEBUG/);
  jsonOf(await cli("apply", "-", "--yes", "--no-wait", "--force-conflicts", "--json"));
  expect(await drifted(2)).toEqual(added);
});

test("the apply that is advised goes through, and leaves no drift", async () => {
  const settings = (name: string) => object("v1", "ConfigMap", name, { data: { a: "1" } });
  const { namespace, cli, hand, patch } = await deployed(() => ["edited", "recreated", "taken"].map(settings));
  const advised = async () =>
    [...(await cli("drift")).stdout.replace(/\s+/g, " ").matchAll(/An apply (?:with (.*?) )?would/g)].map(
      ([, flags = ""]) => flags,
    );
  await hand("delete", "configmap/recreated");
  expect(await advised()).toEqual([""]);

  await hand("create", "configmap", "recreated", "--from-literal=a=2");
  await patch("configmap/edited", "alice", { data: { a: "2", b: "2" } });
  const taking = ["apply", "-", "--stack", "other", "-n", namespace, "--adopt-from", "shop", "--yes", "--json"];
  const stdin = stream(object("v1", "ConfigMap", "taken", { data: { a: "2" } }));
  jsonOf(await leadline(taking, { kubeconfig: sharedKubeconfig(), stdin }));
  const flags = `--adopt --adopt-from ${namespace}/other --force-conflicts`;
  expect(await advised()).toEqual([flags, `${flags} --remove-added`]);
  jsonOf(await cli("apply", "-", "--yes", "--json", ...flags.split(" "), "--remove-added"));
  expect(await advised()).toEqual([]);
});

test("--remove-added shows each removal in the plan, and takes only what was added by hand", async () => {
  const { cli, hand, patch, drifted } = await deployed(() => [
    deployment("web"),
    object("v1", "ConfigMap", "settings", { data: { a: "1" } }, { annotations: { "leadline/leave": "data.left" } }),
    object("v1", "Secret", "login", { stringData: { a: "1" } }),
  ]);
  const containers = [
    { name: "app", env: [{ name: "DEBUG", value: "1" }], livenessProbe: { httpGet: { port: 80 } } },
    { name: "shell", image: "busybox" },
  ];
  await patch("deployment/web", "alice", { spec: { revisionHistoryLimit: 3, template: { spec: { containers } } } });
  await hand("rollout", "restart", "deployment/web");
  await hand("annotate", "deployment/web", "note=x");
  await patch("deployment/web", "mesh-operator", { metadata: { annotations: { seen: "1" } } });
  await patch("configmap/settings", "bob", { data: { extra: "1", left: "1" } });
  await patch("configmap/settings", "helm", { data: { helms: "1" } });
  await patch("secret/login", "carol", { stringData: { extra: "hunter2-extra" } });
  const removed = async (...flags: string[]): Promise<string[]> => {
    const result = await cli("plan", "-", "--json", ...flags);
    expect(result.stdout).not.toMatch(/hunter2|aHVudGVyMi/);
    const { changes } = jsonOf(result);
    return changes.flatMap(({ action, fields = [] }) =>
      fields.map(({ change, path }) => `${action} ${change} ${path}`),
    );
  };

  expect(await removed()).toEqual([]);
  expect((await removed("--remove-added")).sort()).toEqual([
    "update change spec.revisionHistoryLimit",
    "update remove data.extra",
    "update remove data.extra",
    "update remove metadata.annotations.note",
    "update remove spec.template.spec.containers[name=app].env[name=DEBUG]",
    "update remove spec.template.spec.containers[name=app].livenessProbe",
    "update remove spec.template.spec.containers[name=shell]",
  ]);
  jsonOf(await cli("apply", "-", "--yes", "--no-wait", "--remove-added", "--json"));
  expect(await drifted(2)).toEqual(["+data.helms"]);
  expect(await removed("--remove-added")).toEqual([]);
  expect(await hand("get", "deployment/web", "configmap/settings", "-oyaml")).toMatch(/seen:[^]*restartedAt[^]*left:/);
});
