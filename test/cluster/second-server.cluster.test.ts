/** What the shared sandbox cannot show: client certificates, another identity, and backends that are down. */
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { sameCluster } from "../../src/cluster/identity.ts";
import type { JsonObject } from "../../src/object/json.ts";
import type { Sandbox } from "../../src/sandbox/start.ts";
import { privateSandbox, sharedKubeconfig, sharedSandbox } from "../support/cluster.ts";
import { eventually, must, scratchFolder } from "../support/run.ts";
import { tool } from "../support/tools.ts";
import { testPlugin } from "./plugin-rig.ts";
import { AS_TEST, accepted, configMap, open, partsOf, problemOf, proxyFor, whoAmI, writeKubeconfig } from "./rig.ts";

const folder = scratchFolder();
const pem = (name: string) => readFileSync(join(folder, name), "utf8");
let sandbox: Sandbox;

beforeAll(async () => {
  for (const user of ["ann", "bob", "eve"]) {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" ");
    const files = ["-subj", `/CN=${user}`, "-keyout", `${user}.key`, "-out", `${user}.crt`];
    await must(await tool("openssl"), [...request, ...files], { cwd: folder });
  }
  writeFileSync(join(folder, "clients.crt"), pem("ann.crt") + pem("bob.crt"));
  const { tools } = sharedSandbox();
  for (const name of ["etcd", "kube-controller-manager", "kube-scheduler"])
    symlinkSync(join(tools, name), join(folder, name));
  const script = `#!/bin/sh\nexec '${join(tools, "kube-apiserver")}' "$@" '--client-ca-file=${join(folder, "clients.crt")}'\n`;
  writeFileSync(join(folder, "kube-apiserver"), script, { mode: 0o755 });
  sandbox = await privateSandbox({ tools: folder, controllers: false });
});
afterAll(() => sandbox?.stop());

const as = (user: object) => open(writeKubeconfig(partsOf(sandbox.kubeconfig).cluster, user, folder));
const files = (cert: string, key = cert) => ({ "client-certificate": `${cert}.crt`, "client-key": `${key}.key` });

async function create(apiVersion: string, kind: string, name: string, fields: JsonObject): Promise<void> {
  const resource = { apiVersion, kind, plural: `${kind.toLowerCase()}s` };
  const cluster = await open(sandbox.kubeconfig);
  accepted(await cluster.create({ resource }, { apiVersion, kind, metadata: { name }, ...fields }, AS_TEST));
}

test("a client certificate logs in, from files or from data", async () => {
  expect((await whoAmI(await as(files("ann")))).name).toBe("ann");
  const data = { "client-certificate-data": btoa(pem("bob.crt")), "client-key-data": btoa(pem("bob.key")) };
  expect((await whoAmI(await as(data))).name).toBe("bob");
});

test("a certificate that is not trusted, or not the key's, gives a clear error", async () => {
  expect((await problemOf(whoAmI(await as(files("eve"))))).code).toBe("unauthorized");
  expect((await problemOf(whoAmI(await as(files("ann", "bob"))))).code).toBe("credentials");
});

test("a plugin's new certificate gets a new connection", async () => {
  const status = (user: string) => ({ clientCertificateData: pem(`${user}.crt`), clientKeyData: pem(`${user}.key`) });
  const expiry = Date.now() + 3_600_000;
  const plugin = testPlugin({ ...status("ann"), expirationTimestamp: new Date(expiry).toISOString() });
  const cluster = await as({ exec: plugin.exec });
  expect((await whoAmI(cluster)).name).toBe("ann");
  plugin.answer(status("bob"));
  const clock = vi.spyOn(Date, "now").mockReturnValue(expiry);
  expect((await whoAmI(cluster).finally(() => clock.mockRestore())).name).toBe("bob");
});

test("a user with no rights at all tells two clusters apart", async () => {
  const nobodys = await (await as(files("ann"))).identity();
  expect(nobodys.uid).toBeUndefined();
  expect(sameCluster(nobodys, await (await open(sandbox.kubeconfig)).identity())).toBe(true);
  expect(sameCluster(nobodys, await (await open(sharedKubeconfig())).identity())).toBe(false);
});

test("a refresh finds a new kind and its schema", async () => {
  const cluster = await open(sandbox.kubeconfig);
  expect(await cluster.schema("new.test/v1", "Widget")).toBeUndefined();
  const openAPIV3Schema = { type: "object", properties: { size: { type: "integer", description: "How big." } } };
  await create("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.new.test", {
    spec: {
      group: "new.test",
      scope: "Cluster",
      names: { kind: "Widget", plural: "widgets" },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
  const schema = await eventually("the kind", async () => {
    const { resources } = await cluster.discovery({ refresh: true });
    return resources.some(({ kind }) => kind === "Widget") ? cluster.schema("new.test/v1", "Widget") : undefined;
  });
  expect(schema.properties?.size).toEqual({ type: "integer" });
});

test("a dead APIService is named, and holds nothing else up", async () => {
  const service = { namespace: "default", name: "nothing" };
  const spec = {
    group: "dead.test",
    version: "v1",
    groupPriorityMinimum: 1,
    versionPriority: 1,
    service,
    insecureSkipTLSVerify: true,
  };
  await create("apiregistration.k8s.io/v1", "APIService", "v1.dead.test", { spec });
  const proxy = await proxyFor({}, sandbox.kubeconfig);
  const cluster = await open(proxy.kubeconfig);
  await eventually("its listing", async () => (await cluster.discovery({ refresh: true })).unavailable.length);
  expect((await cluster.discovery()).unavailable).toEqual(["dead.test/v1"]);
  expect(await cluster.schema("dead.test/v1", "Thing")).toBeUndefined();

  proxy.decide = () => ({ do: "pass", headers: { accept: "application/json", "if-none-match": undefined } });
  const walked = await cluster.discovery({ refresh: true });
  expect(walked.unavailable).toEqual(["dead.test/v1"]);
  expect(walked.resources.map(({ kind }) => kind)).toContain("Deployment");

  await proxy.restore();
  const resource = { apiVersion: "dead.test/v1", kind: "Thing", plural: "things" };
  expect((await problemOf(cluster.list({ resource }))).message).toContain("HTTP 503");
  expect(proxy.requests).toHaveLength(3);
});

test("a dead webhook gets three tries", async () => {
  const webhook = {
    name: "dead.hook.test",
    clientConfig: { service: { namespace: "default", name: "nothing" } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  await create("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "dead", { webhooks: [webhook] });
  const proxy = await proxyFor({}, sandbox.kubeconfig);
  const cluster = await open(proxy.kubeconfig);
  const refusal = await eventually("the webhook", async () => {
    await proxy.restore();
    const answer = await cluster.create(...configMap("default", "a"), { ...AS_TEST, dryRun: true });
    return answer.ok ? undefined : answer.refusal;
  });
  expect(refusal.message).toContain('failed calling webhook "dead.hook.test"');
  expect(proxy.requests).toHaveLength(3);
});
