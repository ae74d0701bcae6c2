/** What happens between a plan and its writes, and when a write fails. */
import { describe, expect, test } from "vitest";
import { plan } from "../../src/index.ts";
import { dig } from "../../src/object/json.ts";
import { eventually } from "../support/run.ts";
import { configMap, deployment, failure, newProxy, newRig, object, type Rig } from "./rig.ts";

/** A `confirm` that does this first. */
const meanwhile = (act: () => Promise<unknown>) => ({ confirm: () => act().then(() => true) });
const frozen = (value: string) => ({ ...configMap("frozen", { value }), immutable: true });
const RECREATE = { replicas: 0, strategy: { type: "Recreate" } };

describe.concurrent("a hotfix after the plan", () => {
  test.for([
    ["a field that the plan changes", { a: "hot" }, { a: "hot", b: "1", c: "1" }],
    ["a field that it leaves", { b: "hot" }, { a: "1", b: "hot", c: "1" }],
    ["a field that is removed by hand", { b: null }, { a: "1", c: "1" }],
  ] as const)("to %s stops the write", async ([, data, left]) => {
    const rig = await newRig();
    await rig.apply([configMap("app", { a: "1", b: "1", c: "1" })]);
    const hotfix = meanwhile(() => rig.patch("ConfigMap", "app", { data }));
    const { codes, message } = await failure(rig.apply([configMap("app", { a: "2", b: "1" })], hotfix));
    expect(codes).toEqual(["changed-since-plan", "incomplete"]);
    expect(message).toContain(`data.${Object.keys(data)[0]}`);
    expect(await rig.data("app")).toEqual(left);
  });

  test("to a field that the plan drops stays, which is reported", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app", { a: "1", b: "1" })]);
    await rig.apply(
      [configMap("app")],
      meanwhile(() => rig.patch("ConfigMap", "app", { data: { b: "hot" } })),
    );
    expect(await rig.data("app")).toEqual({ a: "1", b: "hot" });
    expect(rig.events.filter(({ type }) => type === "differs")).toMatchObject([
      { fields: [{ path: "data.b", after: "hot" }] },
    ]);
  });

  test("to an undeclared field survives a full update, and is no surprise", async () => {
    const rig = await newRig();
    await rig.apply([deployment("web", { replicas: 0 })]);
    const hotfix = meanwhile(() => rig.patch("Deployment", "web", { spec: { minReadySeconds: 7 } }));
    await rig.apply([deployment("web", RECREATE)], hotfix);
    expect((await rig.get("Deployment", "web"))?.spec).toMatchObject({ ...RECREATE, minReadySeconds: 7 });
    expect(rig.events.filter(({ type }) => type === "differs")).toEqual([]);
  });

  test("stops a replace", async () => {
    const rig = await newRig();
    await rig.apply([frozen("1")]);
    const hotfix = meanwhile(() => rig.patch("ConfigMap", "frozen", { metadata: { labels: { hot: "yes" } } }));
    expect((await failure(rig.apply([frozen("2")], hotfix))).codes[0]).toBe("changed-since-plan");
    expect(await rig.data("frozen")).toEqual({ value: "1" });
  });

  test("stops a delete", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app"), configMap("dropped")]);
    const hotfix = meanwhile(() => rig.patch("ConfigMap", "dropped", { data: { b: "hot" } }));
    expect((await failure(rig.apply([configMap("app")], hotfix))).codes[0]).toBe("changed-since-plan");
    expect(await rig.data("dropped")).toEqual({ a: "1", b: "hot" });
  });

  test("is not overwritten by a create, nor deleted as the stack's", async () => {
    const rig = await newRig();
    const theirs = meanwhile(() => rig.create(configMap("app", { theirs: "1" })));
    expect((await failure(rig.apply([configMap("app")], theirs))).codes[0]).toBe("changed-since-plan");
    await rig.apply([configMap("other")]);
    expect(await rig.data("app")).toEqual({ theirs: "1" });
  });

  test("that marks an object to be kept, or makes it anew, calls its delete off", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app"), configMap("kept"), configMap("remade")]);
    const hotfix = meanwhile(async () => {
      await rig.patch("ConfigMap", "kept", { metadata: { annotations: { "leadline/keep": "true" } } });
      await rig.delete("ConfigMap", "remade");
      await rig.create(configMap("remade"));
    });
    await rig.apply([configMap("app")], hotfix);
    expect(await rig.names("ConfigMap")).toEqual(["app", "kept", "remade"]);
    expect(rig.events).toMatchObject(expect.arrayContaining([expect.objectContaining({ type: "warning" })]));
  });
});

describe.concurrent("an apply", () => {
  /** Writes a status ahead of each of the first `times` writes to a Deployment. */
  async function churning(rig: Rig, times: number): Promise<string> {
    const proxy = await newProxy();
    const counts = new Map<string, number>();
    proxy.decide = async ({ writes, path }) => {
      const [, name] = /deployments\/(.+)/.exec(path) ?? [];
      const count = (counts.get(path) ?? 0) + 1;
      if (!writes || !name || count > times || !(await rig.get("Deployment", name))) return undefined;
      counts.set(path, count);
      await rig.patch("Deployment", name, { status: { collisionCount: count } }, "status");
      return undefined;
    };
    return proxy.kubeconfig;
  }

  test("updates, replaces and deletes objects whose status moves before every write", async () => {
    const rig = await newRig();
    const idle = { replicas: 0 };
    await rig.apply(["updated", "replaced", "deleted"].map((name) => deployment(name, idle)));
    const next = [deployment("updated", { ...idle, image: "app:2" }), deployment("replaced", { ...idle, app: "new" })];
    await rig.apply(next, { kubeconfig: await churning(rig, Infinity), allow: ["downtime"] });
    expect((await rig.list("Deployment")).map(({ spec }) => spec)).toMatchObject(
      next.toReversed().map(({ spec }) => spec),
    );
  });

  test("keeps trying a full update until the status holds still", async () => {
    const rig = await newRig();
    await rig.apply([deployment("web", { replicas: 0 })]);
    await rig.apply([deployment("web", RECREATE)], { kubeconfig: await churning(rig, 8) });
    expect(dig(await rig.get("Deployment", "web"), "spec.strategy")).toEqual({ type: "Recreate" });
  });

  test("reports, field by field, a stored object that differs from the plan", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app")]);
    const limits = { limits: [{ type: "Container", default: { cpu: "1" } }] };
    const resource = { apiVersion: "v1", kind: "LimitRange", plural: "limitranges" };
    const range = { apiVersion: "v1", kind: "LimitRange", metadata: { name: "cpu" }, spec: limits };
    const pods = { resource: { apiVersion: "v1", kind: "Pod", plural: "pods" }, namespace: rig.namespace };
    const pod = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "p" },
      spec: { containers: [{ name: "c", image: "i" }] },
    };
    const admit = () => rig.cluster.create(pods, pod, { manager: "test", dryRun: true });
    await eventually("the default account", async () => (await admit()).ok);
    const defaults = meanwhile(async () => {
      await rig.cluster.create({ resource, namespace: rig.namespace }, range, { manager: "test" });
      await eventually("the defaults", async () => JSON.stringify(await admit()).includes("cpu"));
    });
    await rig.apply([configMap("app"), pod], defaults);
    const fields = rig.events.flatMap((event) => (event.type === "differs" ? event.fields : []));
    expect(fields).toContainEqual(
      expect.objectContaining({ path: expect.stringMatching(/^spec\.containers\[name=c\]\.resources/), change: "add" }),
    );
  });

  test("does not take a killed apply's late create for its own", async () => {
    const rig = await newRig();
    const late = meanwhile(() =>
      rig.cluster.apply(rig.at("ConfigMap", "app"), configMap("app", { late: "1" }), { manager: rig.manager }),
    );
    await rig.apply([configMap("app")], late);
    expect(await rig.data("app")).toEqual({ a: "1" });
  });

  test("that fails stops what depends on the failure, deletes nothing, and says what it did", async () => {
    const [rig, proxy] = await Promise.all([newRig(), newProxy()]);
    await rig.apply([configMap("old")]);
    const web = deployment("web", { replicas: 0 });
    Object.assign(dig(web, "spec.template.spec") ?? {}, { volumes: [{ name: "v", configMap: { name: "settings" } }] });
    proxy.decide = ({ writes, path }) =>
      writes && path.endsWith("/settings") ? { do: "answer", status: 400, message: "denied the request" } : undefined;
    const objects = [configMap("settings"), configMap("free"), web];
    const { message } = await failure(rig.apply(objects, { kubeconfig: proxy.kubeconfig }));

    expect(message.replaceAll(`${rig.namespace}/`, "")).toContain(
      "1 of 4 changes was made. Done: create ConfigMap free. Not done: create ConfigMap settings, create Deployment web, delete ConfigMap old.",
    );
    expect(rig.events.flatMap((event) => (event.type === "skipped" ? event.object.name : []))).toEqual(["web", "old"]);
    expect([await rig.names("ConfigMap"), await rig.names("Deployment")]).toEqual([["free", "old"], []]);
    expect((await rig.record()).history.at(-1)?.status).toBe("failed");
    await rig.expectTidy();
  });

  test("names the finalizer that holds a delete, and keeps the object in the record", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app"), configMap("held", {}, { finalizers: ["example.com/hold"] })]);
    const { codes, message } = await failure(rig.apply([configMap("app")], { wait: true, timeoutMs: 1000 }));
    expect(codes).toEqual(["timeout", "incomplete"]);
    expect(message).toContain("example.com/hold");
    expect((await rig.record()).entries.map(({ name }) => name)).toEqual(["app", "held"]);
  });

  test("writes nothing when it is refused, declined or has nothing to do, and neither does a plan", async () => {
    const [rig, bare, proxy] = await Promise.all([newRig(), newRig({ bare: true }), newProxy()]);
    await Promise.all([rig.apply([configMap("app")]), rig.create(configMap("theirs"))]);
    const { kubeconfig } = proxy;
    const declining = { kubeconfig, confirm: () => false };
    await plan({ ...rig.options, kubeconfig, sources: [rig.write([configMap("new")])] });
    await rig.apply([configMap("app")], { kubeconfig });
    const failures = await Promise.all([
      failure(rig.apply([configMap("theirs")], { kubeconfig })),
      failure(rig.apply([configMap("new")], declining)),
      failure(bare.apply([object("Namespace", bare.namespace)], declining)),
      failure(bare.apply([configMap("app")], { ...declining, createNamespace: true })),
    ]);
    expect(failures.flatMap(({ codes }) => codes)).toEqual(["not-owned", "declined", "declined", "declined"]);
    expect(proxy.requests.filter(({ writes }) => writes)).toEqual([]);
  });
});

test("a create that meets conflicts, as over a quota's count, is sent again, but not for ever", async () => {
  const [rig, proxy] = await Promise.all([newRig(), newProxy()]);
  const applyAgainst = (name: string, conflicts: number) => {
    proxy.decide = ({ writes, path, body }) =>
      writes &&
      path.includes("/configmaps") &&
      body.includes(`"name":"${name}"`) &&
      body.includes("contended") &&
      conflicts-- > 0
        ? { do: "answer", status: 409, message: "the object has been modified" }
        : undefined;
    return rig.apply([configMap(name, { a: "contended" })], { kubeconfig: proxy.kubeconfig });
  };
  await applyAgainst("lucky", 3);
  expect((await rig.record()).entries.map(({ name }) => name)).toEqual(["lucky"]);
  const { codes, message } = await failure(applyAgainst("unlucky", Infinity));
  expect(codes[0]).toBe("busy");
  expect(message).toContain("Cannot create ConfigMap");
});
