import { describe, expect, test } from "vitest";
import { isPending } from "../../src/plan/plan.ts";
import { renderTerminal } from "../../src/report/terminal.ts";
import { actions, claim, codes, configMap, deployment, marked, newStack, secret } from "./stack.ts";

const anchor = configMap("anchor");

describe.concurrent("annotations", () => {
  test("adding one is no change, and yet it takes effect: keep leaves a dropped object in place", async () => {
    const stack = await newStack();
    await stack.apply([anchor, configMap("a")]);
    const { plan } = await stack.apply([anchor, marked(configMap("a"), { keep: "true" })]);
    expect(actions(plan)).toEqual({});
    expect(actions((await stack.apply([anchor])).plan)).toEqual({ "ConfigMap/a": "forget" });
    await stack.destroy();
    expect(await stack.get("configmap/a")).not.toBeNull();
    expect(await stack.get("configmap/anchor")).toBeNull();
  });

  test("a change to one is shown and asked about, though the content is unchanged", async () => {
    const stack = await newStack();
    await stack.apply([marked(configMap("a"), { protect: "true" })]);
    const lifted = [{ path: 'metadata.annotations["leadline/protect"]', change: "remove", before: "true" }];
    const plan = await stack.plan([configMap("a")]);
    expect(plan.changes).toMatchObject([{ action: "unchanged", annotations: lifted }]);
    const text = renderTerminal(plan, { width: 100, color: false, verbose: false });
    expect(text).toMatch(/= ConfigMap \S+ +annotate\n[^]*- leadline\/protect[^]*1 to annotate/);
    expect((await stack.plan([configMap("a", { b: "1" })])).changes).toMatchObject([
      { action: "update", annotations: lifted },
    ]);

    await expect(stack.apply([configMap("a")], { confirm: () => false })).rejects.toThrow("not approved");
    await stack.apply([configMap("a")]);
    expect((await stack.plan([configMap("a")], { recheck: true })).changes.some(isPending)).toBe(false);
  });

  test("protect refuses a delete, a replace and a destroy, whatever the consent, until it has been removed", async () => {
    const stack = await newStack({ allow: ["data-loss", "downtime"] });
    const frozen = (mode) => configMap("a", { mode }, { immutable: true });
    await stack.apply([anchor, marked(frozen("one"), { protect: "true" })]);
    expect(codes((await stack.plan([anchor])).problems)).toEqual(["protected"]);
    expect(codes((await stack.plan([anchor, frozen("two")])).problems)).toEqual(["protected"]);
    await expect(stack.destroy()).rejects.toThrow("leadline/protect");
    await stack.apply([anchor, frozen("one")]);
    expect(actions((await stack.apply([anchor])).plan)).toEqual({ "ConfigMap/a": "delete" });
  });

  test("create-only never updates, whether the manifest or the object moves, and creates again", async () => {
    const stack = await newStack();
    const seed = (data) => [marked(configMap("a", data), { "create-only": "true" })];
    await stack.apply(seed({ mode: "first", extra: "x" }));
    await stack.patch("configmap/a", { data: { mode: "theirs" } });
    expect(actions((await stack.apply(seed({ mode: "second" }))).plan)).toEqual({});
    expect(actions((await stack.apply(seed({ mode: "third" }))).plan)).toEqual({});
    expect((await stack.get("configmap/a")).data).toEqual({ mode: "theirs", extra: "x" });
    await stack.kubectl(["delete", "configmap/a"]);
    await stack.apply(seed({ mode: "third" }));
    expect((await stack.get("configmap/a")).data).toEqual({ mode: "third" });
  });

  test("disposable consents to losing that object's data, and no other's", async () => {
    const stack = await newStack();
    await stack.apply([anchor, marked(claim("cache"), { disposable: "true" }), claim("books")]);
    const { problems } = await stack.plan([anchor]);
    expect(problems).toMatchObject([{ code: "needs-consent", object: { name: "books" } }]);
  });

  test("take and leave each settle one field, and a third still conflicts", async () => {
    const stack = await newStack();
    const declared = (c) => [marked(configMap("a", { a: "ours", b: "ours", c }), { take: "data.a", leave: "data.b" })];
    await stack.apply(declared("ours"));
    await stack.patch("configmap/a", { data: { a: "theirs", b: "theirs", c: "theirs" } }, "on-call");
    const { problems } = await stack.plan(declared("ours"));
    expect(problems).toMatchObject([{ code: "conflict", field: "data.c" }]);
    expect(problems[0].message).toMatch(
      /on-call set data\.c to "theirs" at 20\d\d-.* make it "ours".*--force-conflicts/,
    );
    await stack.apply(declared("theirs"));
    expect((await stack.get("configmap/a")).data).toEqual({ a: "ours", b: "theirs", c: "theirs" });
    expect(actions(await stack.plan(declared("theirs"), { recheck: true }))).toEqual({});
  });

  test("a count that is left to others survives an update, a scale to zero and a replace", async () => {
    const stack = await newStack();
    const web = (options) => [marked(deployment("web", { replicas: 1, ...options }), { leave: "spec.replicas" })];
    await stack.apply(web());
    for (const [count, options] of [
      [3, { container: { image: "app:2" } }],
      [0, { container: { image: "app:3" } }],
      [2, { labels: { app: "new" } }],
    ]) {
      await stack.kubectl(["scale", "deployment/web", "--replicas", JSON.stringify(count)]);
      await stack.apply(web(options));
      expect((await stack.get("deployment/web")).spec.replicas).toBe(count);
    }
  });

  test.each([
    [{ protcet: "true" }, 'Did you mean "leadline/protect"?'],
    [{ keep: "yes" }, 'must be "true" or "false"'],
    [{ take: "data[" }, "is not a field path"],
  ])("%o is refused at its line", async (annotations, text) => {
    const { problems } = await (await newStack()).plan([anchor, marked(configMap("a"), annotations)]);
    expect(problems).toMatchObject([
      { code: "invalid-annotation", message: expect.stringContaining(text), source: expect.stringMatching(/:3$/) },
    ]);
  });

  test("leave does not let its value go with a renamed container", async () => {
    const stack = await newStack({ adopt: true });
    await stack.create([deployment("web", { container: { env: [{ name: "KEY", value: "only-copy" }] } })]);
    const leave = "spec.template.spec.containers[name=app].env[name=KEY].value";
    const declared = (name) => [marked(deployment("web", { container: { name, env: [{ name: "KEY" }] } }), { leave })];
    await stack.apply(declared("app"));
    expect((await stack.plan(declared("renamed"))).problems).toMatchObject([
      { code: "drops-left-field", field: leave },
    ]);
  });

  test("restart-on-config rolls pods when a Secret or another's ConfigMap changes, and only then", async () => {
    const stack = await newStack();
    const envFrom = [{ secretRef: { name: "login" } }, { configMapRef: { name: "theirs" } }];
    const declared = (password, mode = "calm") => [
      marked(deployment("web", { container: { envFrom } }), { "restart-on-config": "true" }),
      secret("login", { password }),
      configMap("unused", { mode }),
    ];
    await stack.create([configMap("theirs")]);
    await stack.apply(declared("first-password"));
    expect(actions((await stack.apply(declared("first-password", "busy"))).plan)).toEqual({
      "ConfigMap/unused": "update",
    });

    const { plan } = await stack.apply(declared("second-password", "busy"));
    expect(plan.changes[0]).toMatchObject({
      action: "update",
      rollout: true,
      fields: [{ path: expect.stringContaining("leadline/config-hash") }],
    });
    expect(plan.warnings).toEqual([]);
    await stack.patch("configmap/theirs", { data: { mode: "busy" } });
    expect(actions(await stack.plan(declared("second-password", "busy")))).toEqual({ "Deployment/web": "update" });

    const twin = await newStack();
    await twin.create([configMap("theirs")]);
    await twin.apply(declared("second-password"));
    const hashOf = async (one) =>
      (await one.get("deployment/web")).spec.template.metadata.annotations["leadline/config-hash"];
    expect(await hashOf(twin)).not.toBe(await hashOf(stack));
  });
});
