import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Handle, type StackScope, secret, text } from "../../src/program/api.ts";
import { configMap, declare, problemOf, service } from "./support.ts";

const widget = (spec: unknown) => ({ apiVersion: "a.io/v1", kind: "Widget", metadata: { name: "w" }, spec });
const specOf = async (spec: unknown) => (await declare((s) => s.add(widget(spec)))).objects[0]?.manifest.spec;

test("a program is told where it is going", async () => {
  const { objects } = await declare((s) => s.add(configMap(`${s.namespace}-${s.env}`)), "staging");
  expect(objects[0]?.manifest.metadata.name).toBe("home-staging");
});

describe("a manifest", () => {
  test("is copied when it is added", async () => {
    const { objects } = await declare((s) => {
      const data = { size: "" };
      for (const size of ["small", "large"]) s.add(configMap(size, Object.assign(data, { size })));
    });
    expect(objects.map(({ manifest }) => manifest.data)).toEqual([{ size: "small" }, { size: "large" }]);
  });

  test("keeps any JSON as it is", async () => {
    const property = fc.asyncProperty(fc.json(), async (json) => {
      expect(JSON.stringify(await specOf(JSON.parse(json)))).toBe(JSON.stringify(JSON.parse(json)));
    });
    await fc.assert(property, { seed: 3, examples: [['{"__proto__":1,"toJSON":2,"then":3}']] });
  });

  test("may hold instances, models, dates, long integers and undefined fields", async () => {
    class Port {
      port = 80;
      name: string | undefined;
    }
    const shared = { a: 1 };
    const spec = {
      port: new Port(),
      cdk8s: { node: () => {}, toJson: () => ({ a: { toJSON: () => "model" } }) },
      at: new Date(Date.UTC(2030, 0, 1)),
      sizes: [5n, 9007199254740993n],
      twice: [shared, shared],
    };
    expect(await specOf(spec)).toStrictEqual({
      port: { port: 80 },
      cdk8s: { a: "model" },
      at: "2030-01-01T00:00:00Z",
      sizes: [5, 9007199254740993n],
      twice: [shared, shared],
    });
  });

  const loop: Record<string, unknown> = {};
  loop.again = loop;
  test.each<[string, unknown]>([
    ["spec.a[0] of the manifest is NaN", Number.NaN],
    ["spec.a[0] of the manifest is undefined", undefined],
    ["is a function", () => 1],
    ["is a symbol", Symbol("a")],
    ["is a promise", Promise.resolve(1)],
    ["is a Map", new Map([[1, 2]])],
    ["not an array", new Set([1])],
    ["is binary data", Buffer.from("a")],
    ["is an invalid Date", new Date(Number.NaN)],
    ["is a RegExp", /a/],
    ["spec.a[0].again of the manifest is an object that contains itself", loop],
  ])("is refused where %s", async (words, value) => {
    expect(await problemOf(specOf({ a: [value] }))).toMatchObject({
      code: "invalid-value",
      message: expect.stringContaining(words),
      source: expect.stringMatching(/declare\.test\.ts:\d+$/),
    });
  });

  test.each<[unknown, string]>([
    [[configMap("a")], "list of manifests"],
    ["a.yaml", "s.include"],
    [{ kind: "Pod", metadata: { name: "a" } }, "This Pod has no apiVersion"],
    [{ apiVersion: "v1", kind: "Pod", metadata: { generateName: "a-" } }, "generateName will not do"],
    [{ apiVersion: "v1", kind: "Pod", metadata: { name: 1 } }, "metadata.name that is not a string"],
  ])("%j is no manifest", async (value, words) => {
    expect((await problemOf(declare((s) => s.add(value as never)))).message).toContain(words);
  });

  test("has its references as inputs, with constants filled in unless they are secret", async () => {
    const { objects } = await declare((s) => {
      const db = s.add(service("db"));
      s.add(widget({ ports: [1, db.out.spec.ports[0]], plain: text`a${1}`, hidden: secret("b") }));
    });
    expect(objects[1]?.manifest.spec).toEqual({ ports: [1, null], plain: "a1", hidden: null });
    expect(objects[1]?.inputs).toMatchObject([
      { path: ["spec", "ports", 1] },
      { path: ["spec", "hidden"], value: { secret: true } },
    ]);
  });
});

describe("a reference in a name", () => {
  test("is resolved from what the program spelled out, and still gives the order", async () => {
    const { objects, reads } = await declare((s) => {
      const space = s.add({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } }).out.metadata.name;
      const names = s.add(configMap("names", { db: text`${space}-db` }));
      const metadata = { name: names.out.data.db ?? "", namespace: space };
      s.add({ ...service(""), metadata });
      s.read({ apiVersion: "v1", kind: "Secret", metadata });
    });
    expect(objects[2]?.manifest.metadata).toEqual({ name: "shop-db", namespace: "shop" });
    expect(objects[2]?.inputs).toBeUndefined();
    expect(objects[2]?.after).toEqual([objects[1], objects[0]]);
    expect(reads?.[0]?.read).toEqual({ apiVersion: "v1", kind: "Secret", name: "shop-db", namespace: "shop" });
  });

  const login = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, data: { b: "Yw==" } } as const;
  test.each<[string, (s: StackScope) => unknown]>([
    [
      "spec.clusterIP of Service db, which the program does not spell out",
      (s) => s.add(service("db")).out.spec.clusterIP,
    ],
    ["metadata.namespace of Service db, which", (s) => s.add(service("db")).out.metadata.namespace],
    ["cannot come from a secret", () => text`a-${secret("b")}`],
    ["cannot come from a secret", (s) => s.add(login).out.data.b],
  ])("is otherwise an error: %s", async (words, name) => {
    const { code, message } = await problemOf(declare((s) => s.add(configMap(name(s) as string))));
    expect([code, message]).toEqual(["reference-not-allowed", expect.stringContaining(words)]);
  });
});

test("a cluster's objects and reads carry its name", async () => {
  const { objects, reads, clusters } = await declare((s) => {
    const edge = s.cluster("edge", { context: "edge-admin" });
    edge.read(configMap("b"), { after: [edge.add(configMap("a"))] });
    s.cluster("far", { kubeconfig: "clusters: []", trusted: true });
  });
  expect([objects[0]?.cluster, reads?.[0]?.read.cluster]).toEqual(["edge", "edge"]);
  expect(clusters).toMatchObject([
    { name: "edge", context: "edge-admin" },
    { name: "far", trusted: true },
  ]);
  expect(clusters?.[0]?.trusted).toBeUndefined();
  expect(clusters?.[1]?.kubeconfig?.compute([])).toBe("clusters: []");
});

test.each<[string, (s: StackScope) => unknown]>([
  ["needs a context or a kubeconfig", (s) => s.cluster("edge", {})],
  ["needs the text of a kubeconfig", (s) => s.cluster("edge", { kubeconfig: "~/.kube/config" })],
  ['cluster "a" is already declared at', (s) => [1, 2].map(() => s.cluster("a", { context: "a" }))],
  ['output "a" is already declared at', (s) => [1, 2].map((value) => s.output("a", value))],
  ["The output a is undefined", (s) => s.output("a", undefined)],
  ["is a handle", (s) => s.output("a", s.add(service("db")))],
  ['cannot have "dependsOn"', (s) => s.add(configMap("a"), { dependsOn: [] } as never)],
  ["after takes a list of what add()", (s) => s.add(configMap("a"), { after: ["db" as never] })],
])("a mistaken call is refused: %s", async (words, body) => {
  expect((await problemOf(declare(body))).message).toContain(words);
});

test("a handle of another run is refused", async () => {
  const kept: Handle<object>[] = [];
  await declare((s) => kept.push(s.add(service("db"))));
  expect((await problemOf(declare((s) => s.add(configMap("a"), { after: kept })))).code).toBe("unknown-referent");
});
