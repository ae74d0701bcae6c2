/** What a manifest must not be able to make the sandbox do to the machine. */
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freshNamespace, kubectl, sharedKubeconfig, tryKubectl, uniqueName } from "../support/cluster.ts";
import { eventually, scratchFolder } from "../support/run.ts";

async function create(object: object, namespace?: string): Promise<void> {
  const options = { namespace, stdin: JSON.stringify(object) };
  await kubectl(["create", "-f", "-"], options);
  onTestFinished(async () => {
    await kubectl(["delete", "--wait=false", "-f", "-"], options);
  });
}

/** How often the API server reaches a listener of this test's, when a webhook is declared so. */
async function callsTo(clientConfig: (port: number, namespace: string) => object): Promise<number> {
  let calls = 0;
  const listener = createServer((socket) => {
    calls++;
    socket.destroy();
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void listener.close());
  const namespace = await freshNamespace();
  await kubectl(["create", "service", "externalname", "hook", "--external-name=localhost"], { namespace });
  const webhook = {
    name: "hook.example.com",
    clientConfig: clientConfig((listener.address() as AddressInfo).port, namespace),
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["secrets"] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  await create({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: namespace },
    webhooks: [webhook],
  });
  await eventually("the webhook to be called", async () => {
    const { stderr } = await tryKubectl(["create", "secret", "generic", "x", "--dry-run=server"], { namespace });
    return stderr.includes("failed calling webhook");
  });
  return calls;
}

test("a webhook on loopback is called", async () => {
  expect(await callsTo((port) => ({ url: `https://127.0.0.1:${port}` }))).toBeGreaterThan(0);
});

// 0.0.0.0 is no loopback address to Go, and yet a call to it would reach only this test's listener.
test("a webhook at any other address is not", async () => {
  expect(await callsTo((port) => ({ url: `https://0.0.0.0:${port}` }))).toBe(0);
});

test("a webhook behind a Service is not", async () => {
  expect(await callsTo((port, namespace) => ({ service: { namespace, name: "hook", port } }))).toBe(0);
});

test("a released hostPath volume does not take its folder with it", async () => {
  const path = join(scratchFolder(), "tmp", "precious");
  mkdirSync(path, { recursive: true });
  const name = uniqueName("host");
  const spec = {
    hostPath: { path },
    persistentVolumeReclaimPolicy: "Delete",
    claimRef: { namespace: "default", name, uid: "long-gone" },
    capacity: { storage: "1Gi" },
    accessModes: ["ReadWriteOnce"],
  };
  await create({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name }, spec });
  const log = join(dirname(sharedKubeconfig()), "kube-controller-manager.log");
  const refused = new RegExp(`${name}.*releases no volume`);
  await eventually("the release", () => !existsSync(path) || refused.test(readFileSync(log, "utf8")));
  expect(existsSync(path)).toBe(true);
});
