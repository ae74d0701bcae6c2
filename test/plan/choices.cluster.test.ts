import { describe, expect, test } from "vitest";
import { actions, codes, configMap, deployment, newStack, service } from "./stack.ts";

const many = (count) => Array.from({ length: count }, (_, index) => configMap(`map-${index}`));

describe.concurrent("choices", () => {
  test("--replace replaces what it names, and must name something", async () => {
    const stack = await newStack();
    await stack.apply(many(2));
    const before = await stack.get("configmap/map-0");
    expect(actions((await stack.apply(many(2), { replace: ["configmap/map-0"] })).plan)).toEqual({
      "ConfigMap/map-0": "replace",
    });
    expect((await stack.get("configmap/map-0")).metadata.uid).not.toBe(before.metadata.uid);
    expect(codes((await stack.plan(many(2), { replace: ["ConfigMap/typo"] })).problems)).toEqual(["unknown-object"]);
  });

  test("another stack's object moves only with --adopt-from, and that stack then forgets it", async () => {
    const first = await newStack({ stack: "first" });
    const second = await newStack({ stack: "second", namespace: first.namespace });
    await first.apply([configMap("anchor"), configMap("a", { mode: "calm", old: "x" })]);
    const { uid } = (await first.get("configmap/a")).metadata;
    expect(
      codes(
        (await second.plan([configMap("a")], { adopt: true, forceConflicts: true, adoptFrom: ["third"] })).problems,
      ),
    ).toEqual(["other-stack"]);

    await second.apply([configMap("a")], { adoptFrom: ["first"] });
    expect(codes((await first.plan([configMap("anchor"), configMap("a")])).problems)).toEqual(["other-stack"]);
    expect(actions((await first.apply([configMap("anchor")])).plan)).toEqual({ "ConfigMap/a": "forget" });
    const moved = await first.get("configmap/a");
    expect(moved).toMatchObject({
      metadata: { uid, managedFields: [{ manager: `leadline/${first.namespace}/second`, operation: "Apply" }] },
    });
    expect(moved.data).toEqual({ mode: "calm" });
  });

  test("adoption spares a field that another tool only patched in", async () => {
    const stack = await newStack();
    await stack.create([configMap("a", { mode: "calm", size: "1", old: "x" })], "helm");
    await stack.kubectl([
      "apply",
      "--server-side",
      "--field-manager",
      "pulumi-kubernetes-0a1b2c3d",
      "-f",
      stack.write([configMap("a", { patch: "y" })]),
    ]);
    await stack.apply([configMap("a", { mode: "calm", size: "1" })], { adopt: true });
    expect((await stack.get("configmap/a")).data).toEqual({ mode: "calm", size: "1", patch: "y" });
  });

  test("deleting more than ten objects and more than half needs consent", async () => {
    const stack = await newStack();
    await stack.apply(many(22));
    expect((await stack.plan(many(11))).problems).toEqual([]);
    expect(codes((await stack.plan(many(10))).problems)).toEqual(["mass-delete"]);
    expect((await stack.plan(many(10), { allow: ["mass-delete"] })).problems).toEqual([]);
  });

  test("--target touches what it names and what that lacks, and the rest waits", async () => {
    const stack = await newStack();
    await stack.apply([configMap("old"), configMap("other")]);
    const next = [
      deployment("web", { container: { envFrom: [{ configMapRef: { name: "new" } }] } }),
      configMap("new"),
      configMap("other", { mode: "busy" }),
    ];
    expect(actions((await stack.apply(next, { targets: ["Deployment/web"] })).plan)).toEqual({
      "Deployment/web": "create",
      "ConfigMap/new": "create",
    });
    expect(actions(await stack.plan(next))).toEqual({ "ConfigMap/other": "update", "ConfigMap/old": "delete" });
  });

  test("--target deletes nothing that would take along what it leaves out", async () => {
    const stack = await newStack();
    const endpoints = { apiVersion: "v1", kind: "Endpoints", metadata: { name: "db" } };
    await stack.apply([configMap("owner"), configMap("owned"), service("db"), endpoints]);
    const { uid } = (await stack.get("configmap/owner")).metadata;
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid }];
    await stack.patch("configmap/owned", { metadata: { ownerReferences } });
    for (const target of ["ConfigMap/owner", "Service/db"]) {
      const { problems } = await stack.plan([configMap("owned"), endpoints], { targets: [target] });
      expect(codes(problems), target).toEqual(["still-used"]);
    }
  });

  test("an untouched stack costs one list per kind, one dry run per change, and one per object with --recheck", async () => {
    const stack = await newStack();
    const names = Array.from({ length: 10 }, (_, index) => `app-${index}`);
    const declared = (image) =>
      names.flatMap((name, index) => [
        configMap(name),
        service(name, { app: name }),
        deployment(name, index === 0 && { container: { image } }),
      ]);
    await stack.apply(declared("app:1"));
    async function requests(objects, options) {
      const seen = [];
      await stack.plan(objects, {
        ...options,
        onRequest: ({ method, path }) => seen.push(`${method} ${path.split("?")[0].split(`/${stack.namespace}/`)[1]}`),
      });
      return seen
        .filter((request) => / (configmaps|services|deployments)($|\/app)/.test(request))
        .sort((a, b) => a.localeCompare(b));
    }
    const lists = ["GET configmaps", "GET deployments", "GET services"];
    expect(await requests(declared("app:1"))).toEqual(lists);
    expect(await requests(declared("app:2"))).toEqual([...lists, "PATCH deployments/app-0"]);
    expect(await requests(declared("app:1"), { recheck: true })).toHaveLength(33);
  });

  test("a few objects among many others are read by name after one page", async () => {
    const stack = await newStack();
    const ours = many(8).map((one) => ({ ...one, metadata: { name: `z-${one.metadata.name}` } }));
    await stack.create(many(160));
    await stack.apply(ours);
    const paths = [];
    expect(actions(await stack.plan(ours, { onRequest: ({ path }) => paths.push(path) }))).toEqual({});
    expect(paths.filter((path) => /\/configmaps(\?|$)/.test(path))).toHaveLength(1);
    expect(paths.filter((path) => path.includes("/configmaps/z-"))).toHaveLength(8);
  });

  test("a stack spread over namespaces is read with one list, though most of it is others'", async () => {
    const stack = await newStack();
    const spaces = Array.from({ length: 30 }, (_, index) => `${stack.namespace}-${index}`);
    const objects = spaces.flatMap((name) => [
      { apiVersion: "v1", kind: "Namespace", metadata: { name } },
      {
        apiVersion: "v1",
        kind: "PodTemplate",
        metadata: { name: "a", namespace: name },
        template: deployment("a").spec.template,
      },
    ]);
    await stack.apply(objects);
    const template = deployment("a").spec.template;
    await stack.create(
      many(150).map(({ metadata }) => ({ apiVersion: "v1", kind: "PodTemplate", metadata, template })),
    );
    const paths = [];
    expect(actions(await stack.plan(objects, { onRequest: ({ path }) => paths.push(path.split("?")[0]) }))).toEqual({});
    expect(paths.filter((path) => path.includes("podtemplates"))).toEqual(["/api/v1/podtemplates"]);
  });
});
