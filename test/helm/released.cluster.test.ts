/** Version 0.1.0 wrote these fixtures, for the chart beside them. Only what a cluster assigns is changed here. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { apply, destroy, plan } from "../../src/index.ts";
import { digest, type JsonObject, own, parseJson } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { withValue } from "../../src/object/path.ts";
import { pack } from "../../src/state/blobs.ts";
import { leadline } from "../support/cli.ts";
import { kubectl, makeNamespace, sharedKubeconfig } from "../support/cluster.ts";
import { scratchFolder } from "../support/run.ts";
import { chartRig, configMap, crd, hooksOf, secret } from "./rig.ts";

const FIXTURES = join(import.meta.dirname, "fixtures", "released");
const read = (name: string) => parseJson(readFileSync(join(FIXTURES, name), "utf8")) as JsonObject;

/** Puts the record and its objects into a new namespace, once `edit` has had them. */
async function restore(namespace: string, edit?: (record, objects: Manifest[]) => void) {
  await makeNamespace(namespace);
  const moved = JSON.stringify(read("record.json")).replaceAll("released-record", namespace);
  const { objects, state } = JSON.parse(moved) as { objects: Manifest[]; state: JsonObject };
  edit?.(state["leadline.shop"], objects);
  let text = JSON.stringify(state);
  for (const object of objects) {
    const stdin = JSON.stringify(withValue(object, ["metadata", "uid"], undefined));
    const flags = ["--server-side", `--field-manager=leadline/${namespace}/shop`, "-ojsonpath={.metadata.uid}"];
    text = text.replace(object.metadata.uid ?? "", await kubectl(["apply", ...flags, "-f-"], { stdin }));
  }
  for (const [name, content] of Object.entries(JSON.parse(text) as JsonObject)) {
    const metadata = { name, namespace, labels: { "leadline/record": "shop" } };
    const type = name === "leadline.shop" ? "leadline/record" : "leadline/part";
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata,
      type,
      data: { gzip: pack(content).toString("base64") },
    };
    await kubectl(["create", "-f-"], { stdin: JSON.stringify(secret) });
  }
}

test("a record that lists no release runs no install hook again, and keeps its delete hook", async () => {
  const stack = { ...(await chartRig("")).stack, namespace: "released-record" };
  await restore(stack.namespace);
  const options = { ...stack, sources: [join(FIXTURES, "chart")] };
  const changed = { ...options, helm: { set: ["colour=blue"] } };
  expect(hooksOf(await plan(changed))).toEqual(["pre-upgrade migrate"]);
  const idle = await apply(options);
  expect([idle.revision, hooksOf(idle.plan), idle.plan.changes.map(({ action }) => action)]).toEqual([
    1,
    [],
    ["unchanged"],
  ]);
  expect(hooksOf((await apply(changed)).plan)).toEqual(["pre-upgrade migrate"]);
  expect(hooksOf((await destroy(stack)).plan)).toEqual(["pre-delete farewell"]);
});

test("forget says how Helm takes over a stack whose record lists no release", async () => {
  const stack = { ...(await chartRig("")).stack, namespace: "released-forget" };
  await restore(stack.namespace);
  const args = ["forget", "--yes", "--stack", "shop", "-n", stack.namespace];
  expect((await leadline(args, { kubeconfig: sharedKubeconfig() })).stdout).toContain("--take-ownership");
});

test("an install that failed after its writes runs only its post- hooks", async () => {
  const it = await chartRig(
    configMap("app") +
      secret("password", "new", { hook: "pre-install" }) +
      configMap("seed", "", { hook: "post-install" }),
  );
  await restore("released-failure", (record) => (record.history[0].status = "failed"));
  expect(hooksOf(await it.plan({ namespace: "released-failure" }))).toEqual(["post-install seed"]);
});

test("a CRD that leaves such a record is kept, since it may have come from crds/", async () => {
  const it = await chartRig(configMap("app"));
  const [definition] = loadAll(crd("released.example.com", "wg")).filter(Boolean) as Manifest[];
  await restore("released-crd", (record, objects) => {
    const { apiVersion, kind, metadata } = definition;
    objects.push({ ...definition, metadata: { ...metadata, uid: "uid-of-the-crd" } });
    record.entries.push({ apiVersion, kind, name: metadata.name, uid: "uid-of-the-crd" });
  });
  const { changes } = await it.plan({ namespace: "released-crd" });
  expect(changes.find(({ kind }) => kind === definition.kind)).toMatchObject({
    action: "forget",
    reason: expect.stringContaining("a chart's CRD"),
  });
});

test("a saved plan with hooks applies", async () => {
  const it = await chartRig("");
  await makeNamespace("released-plan");
  const { checksum: _, ...saved } = read("saved-plan.json");
  const uid = await it.uidOf("namespace/kube-system");
  const moved = withValue(saved, ["seal", "identity"], { uid });
  const file = join(scratchFolder(), "plan");
  writeFileSync(file, JSON.stringify({ ...moved, checksum: digest(moved) }));

  const { plan } = await apply({ plan: file, cwd: FIXTURES, kubeconfig: it.stack.kubeconfig });
  expect(plan.hooks).toMatchObject(own(saved, "hooks") as object);
});
