import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { apply, destroy, plan, stack, text, toBase64 } from "../../src/index.ts";
import { textAt } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { rollback } from "../../src/operations/rollback.ts";
import { pack } from "../../src/state/blobs.ts";
import { readObjects, readRecord, writeRecord } from "../../src/state/store.ts";
import { configMap, failure, newProxy, newRig, object, type Rig, secret } from "../apply/rig.ts";

const statuses = async (rig: Rig) =>
  (await rig.record()).history.map(({ revision, command, status }) => `${revision} ${command} ${status}`);

/** A way to the server on which the ConfigMap `bad` plans well, and then cannot be written. */
async function failingWay(): Promise<string> {
  const proxy = await newProxy();
  proxy.decide = ({ writes, path }) => (writes && path.endsWith("/bad") ? { do: "answer", status: 400 } : undefined);
  return proxy.kubeconfig;
}

describe.concurrent("a rollback", () => {
  test("is planned and confirmed, and brings back a revision's objects as a new revision", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app", { v: "1" }), secret("db", "first")]);
    await rig.apply([configMap("app", { v: "2" }), configMap("extra")]);
    expect((await failure(rollback({ ...rig.options, confirm: () => false }))).codes).toEqual(["declined"]);
    expect((await failure(rollback({ ...rig.options, revision: 9 }))).message).toContain("revisions 1, 2");

    const { plan } = await rollback(rig.options);
    expect(plan.changes.map(({ action, name }) => `${action} ${name}`)).toEqual([
      "update app",
      "create db",
      "delete extra",
    ]);
    expect((await rig.get("Secret", "db"))?.data).toEqual({ password: btoa("first") });
    await rollback({ ...rig.options, revision: 2 });
    expect(await rig.data("app")).toEqual({ v: "2" });
    expect((await statuses(rig)).slice(2)).toEqual(["3 rollback to 1 succeeded", "4 rollback to 2 succeeded"]);
  });

  test("gives an object the new address of a Service that it brings back, or says that it cannot", async () => {
    const rig = await newRig();
    const program = stack("shop", (s) => {
      const db = s.add({ apiVersion: "v1", kind: "Service", metadata: { name: "db" }, spec: { ports: [{ port: 1 }] } });
      const ip = db.out.spec.clusterIP;
      const data = { host: ip, url: text`db://${ip}:1`, encoded: toBase64(ip) };
      s.add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "app" }, data });
    });
    await apply({ ...rig.options, sources: [program] });
    for (const revision of [1, 3]) {
      await rig.apply([configMap("app")]);
      const { plan } = await rollback({ ...rig.options, revision });
      const host = textAt(await rig.get("Service", "db"), "spec.clusterIP");
      expect(await rig.data("app")).toMatchObject({ host, url: `db://${host}:1` });
      if (revision === 1) expect(plan.changes[0]?.notes?.join()).toContain("data.encoded of ConfigMap");
    }
  });

  test("on failure undoes what was done, and still fails", async () => {
    const [rig, kubeconfig] = await Promise.all([newRig(), failingWay()]);
    await rig.apply([configMap("app", { v: "1" })]);
    const objects = [configMap("app", { v: "2" }), configMap("extra"), configMap("bad")];
    const { codes } = await failure(rig.apply(objects, { kubeconfig, rollbackOnFailure: true }));
    expect(codes.at(-1)).toBe("rolled-back");
    expect([await rig.names("ConfigMap"), await rig.data("app")]).toEqual([["app"], { v: "1" }]);
    expect(await statuses(rig)).toEqual(["1 apply succeeded", "2 apply failed", "3 rollback to 1 succeeded"]);
    await rig.expectTidy();
  });

  test("on failure never deletes what the apply adopted", async () => {
    const [rig, kubeconfig] = await Promise.all([newRig(), failingWay()]);
    await Promise.all([rig.apply([configMap("app")]), rig.create(configMap("theirs"))]);
    const objects = ["app", "theirs", "bad"].map((name) => configMap(name));
    const { codes } = await failure(rig.apply(objects, { kubeconfig, adopt: true, rollbackOnFailure: true }));
    expect(codes.slice(-2)).toEqual(["not-rolled-back", "deletes-adopted"]);
    expect(await rig.names("ConfigMap")).toEqual(["app", "theirs"]);
  });
});

describe.concurrent("the record", () => {
  test("keeps ten revisions, and the last that succeeded however old", async () => {
    const [rig, kubeconfig] = await Promise.all([newRig(), failingWay()]);
    for (const v of "12") await rig.apply([configMap("app", { v })]);
    for (const v of "0123456789") await failure(rig.apply([configMap("app", { v }), configMap("bad")], { kubeconfig }));
    expect((await rig.record()).history.map(({ revision }) => revision)).toEqual([2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    await rig.expectTidy();
    await rollback(rig.options);
    expect(await rig.data("app")).toEqual({ v: "2" });
  });

  test("holds manifests and an inventory of more than 1 MiB, and a destroy leaves none of it", async () => {
    const rig = await newRig();
    const noise = (bytes: number): string => randomBytes(bytes).toString("base64");
    const large = ["a", "b"].map((name) => configMap(name, { noise: noise(600_000) }));
    await rig.apply(large);
    const stored = await readRecord(rig.home);
    const outputs = [{ name: "large", value: noise(1_100_000), secret: false }];
    expect((await writeRecord(rig.home, { ...stored.record, outputs }, stored)).overflow?.parts).toBe(2);
    expect((await rig.record()).outputs).toEqual(outputs);

    await rig.apply([configMap("a")]);
    await rig.expectTidy();
    await rollback(rig.options);
    expect(await rig.data("b")).toEqual(large[1]?.data);
    await destroy(rig.options);
    expect(await rig.names("Secret")).toEqual([]);
  });

  test.for([
    ["is not gzip", "record-damaged", () => Buffer.from("nonsense")],
    ["is empty", "record-damaged", () => Buffer.alloc(0)],
    ["is cut short", "record-damaged", (record: object) => pack(record).subarray(0, -9)],
    ["has no inventory", "record-damaged", (record: object) => pack({ ...record, entries: undefined })],
    ["has a bad revision", "record-damaged", (record: object) => pack({ ...record, history: [null] })],
    ["lacks its parts", "record-damaged", () => pack({ formatVersion: 1, overflow: { name: "gone", parts: 1 } })],
    ["is of a later format", "record-too-new", () => pack({ formatVersion: 2 })],
  ] as const)("that %s is an error, not an empty stack", async ([, code, bytes]) => {
    const rig = await newRig();
    await rig.apply([configMap("app")]);
    await rig.patch("Secret", "leadline.shop", { data: { gzip: bytes(await rig.record()).toString("base64") } });
    const failures = await Promise.all([failure(rig.apply([configMap("app")])), failure(destroy(rig.options))]);
    expect(failures.map(({ codes }) => codes)).toEqual([[code], [code]]);
  });

  test("that is deleted is rebuilt by adoption, and until then nothing is the stack's", async () => {
    const rig = await newRig({ bare: true });
    const objects = [object("Namespace", rig.namespace), configMap("app")];
    await rig.apply(objects);
    const before = await rig.get("ConfigMap", "app");
    await rig.delete("Secret", "leadline.shop");
    expect((await destroy(rig.options)).plan.changes).toEqual([]);
    expect((await failure(rig.apply(objects))).message).toContain("--adopt");
    await rig.apply(objects, { adopt: true });
    expect((await rig.record()).entries).toContainEqual(expect.objectContaining({ uid: before?.metadata.uid }));
    await rig.expectTidy();
  });

  test("that is deleted during an apply is put back", async () => {
    const [rig, proxy] = await Promise.all([newRig(), newProxy()]);
    proxy.decide = ({ writes, path }) =>
      writes && path.endsWith("/app") ? rig.delete("Secret", "leadline.shop") : undefined;
    await rig.apply([configMap("app")], { kubeconfig: proxy.kubeconfig });
    expect(await statuses(rig)).toEqual(["1 apply succeeded"]);
  });

  test("of format 1 opens", async () => {
    const rig = await newRig();
    const text = readFileSync(new URL("fixtures/format-1.json", import.meta.url), "utf8");
    for (const stored of (JSON.parse(text) as { items: Manifest[] }).items) await rig.create(stored);
    const { entries, history } = await rig.record();
    expect(entries.map(({ kind, name }) => `${kind}/${name}`)).toEqual([
      "ConfigMap/app",
      "Secret/db",
      "Deployment/web",
    ]);
    expect(await statuses(rig)).toEqual(["1 apply succeeded", "2 apply succeeded"]);
    const revisions = await Promise.all(history.map((revision) => readObjects(rig.home, revision)));
    expect(revisions.map(([first]) => first?.manifest.data)).toEqual([{ version: "1" }, { version: "2" }]);
    expect((await plan({ ...rig.options, sources: [rig.write([configMap("new")])] })).revision).toBe(2);
  });
});
