import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fromBase64, type Handle, map, type StackScope, secret, text, toBase64 } from "../../src/program/api.ts";
import { computed, configMap, declare, expression, load, problemOf, program, project, service } from "./support.ts";

const credentials = (s: StackScope) => s.read({ apiVersion: "v1", kind: "Secret", metadata: { name: "login" } });
const address = (s: StackScope) => s.add(service("db")).out.spec.clusterIP;

describe("a path", () => {
  const pathOf = async (build: (s: StackScope) => unknown) => (await expression(build)).sources[0]?.path;

  test("goes through list positions", async () => {
    const path = await pathOf((s) => s.add(service("db")).out.status.loadBalancer.ingress[0].ip);
    expect(path).toEqual(["status", "loadBalancer", "ingress", 0, "ip"]);
  });

  test("keeps a key that looks like a position", async () => {
    expect(await pathOf((s) => credentials(s).out.data["9000"])).toEqual(["data", "9000"]);
    const widget = { apiVersion: "a.io/v1", kind: "Widget", metadata: { name: "w" }, spec: { 80: "web" } };
    expect(await pathOf((s) => s.add(widget).out.spec?.[80])).toEqual(["spec", "80"]);
  });

  test("may hold names that functions have", async () => {
    expect(await pathOf((s) => credentials(s).out.data.name)).toEqual(["data", "name"]);
    expect(await pathOf((s) => credentials(s).out.data.length)).toEqual(["data", "length"]);
  });

  test("into stringData reads the data that the server keeps", async () => {
    const value = await expression((s) => credentials(s).out.stringData.password);
    expect(value.sources[0]?.path).toEqual(["data", "password"]);
    expect(value.compute([btoa("open")])).toBe("open");
  });
});

describe("a reference used as a value", () => {
  test.each([
    ["`${it}`", "turned into a string"],
    ['"http://" + it', "turned into a string"],
    ["String(it)", "turned into a string"],
    ["it.toString()", "turned into a string"],
    ['[it].join(",")', "turned into a string"],
    ["({ [it]: 1 })", "turned into a string"],
    ["it * 2", "turned into a number"],
    ["it > 2", "turned into a number"],
    ["JSON.stringify({ it })", "turned into JSON"],
    ["({ ...it })", "spread or iterated"],
    ["[...it]", "spread or iterated"],
    ["Object.keys(it)", "spread or iterated"],
    ["for (const key in it);", "spread or iterated"],
    ["for await (const entry of it);", "spread or iterated"],
    ["it.toUpperCase()", "asked for .toUpperCase()"],
    ["it.length = 1", "changed"],
  ])("by %s is an error at that line", async (use, words) => {
    const folder = project({
      "stack.ts": program(`const it = s.add(${JSON.stringify(service("db"))}).out.spec.clusterIP;\n${use}`),
    });
    const { code, source, message } = await problemOf(load(folder));
    expect([code, source?.slice(-10)]).toEqual(["reference-misused", "stack.ts:4"]);
    expect(message).toContain(
      `spec.clusterIP of Service db is a reference, so it has no value yet and cannot be ${words}.`,
    );
    expect(message).toContain("text`");
  });

  test("is an error for a handle too", async () => {
    // oxlint-disable-next-line typescript/no-base-to-string
    const stringify = (handle: Handle<object>): string => String(handle);
    expect((await problemOf(declare((s) => stringify(s.add(service("db")))))).code).toBe("reference-misused");
  });

  test("can be awaited and logged", async () => {
    await declare(async (s) => {
      const it = address(s);
      expect((await Promise.resolve(it)) === it).toBe(true);
      expect(inspect({ it })).toBe("{ it: [Reference: spec.clusterIP of Service db] }");
      expect(inspect(secret("hunter2"))).not.toContain("hunter2");
    });
  });
});

describe("text", () => {
  test("agrees with a plain template, however it is nested", async () => {
    const part = fc.oneof(fc.string(), fc.integer(), fc.boolean());
    const property = fc.asyncProperty(part, part, part, async (a, b, c) => {
      const build = (s: StackScope) => {
        const { spec } = s.add(service("db")).out;
        return text`<${spec.clusterIP}|${text`${b}\n${spec.type}`}>`;
      };
      expect(await computed(build, a, c)).toBe(`<${a}|${b}\n${c}>`);
    });
    await fc.assert(property, { seed: 3 });
  });

  test("refuses what has no spelling", async () => {
    expect((await problemOf(() => text`${1}${undefined}`)).message).toContain("Value 2 of this text`...` is undefined");
    expect((await problemOf(() => text`\1`)).message).toContain("invalid escape");
    expect((await problemOf(computed((s) => text`${address(s)}`, { a: 1 }))).message).toContain("is an object");
  });
});

describe("base64", () => {
  test("carries any text there and back", async () => {
    const property = fc.asyncProperty(fc.string({ unit: "grapheme" }), async (value) => {
      expect(await computed((s) => fromBase64(toBase64(address(s))), value)).toBe(value);
    });
    await fc.assert(property, { seed: 3 });
  });

  test.each([
    ["hunter2!", "is not base64"],
    ["/w==", "binary data"],
  ])("refuses %s without quoting it", async (value, words) => {
    const { message } = await problemOf(computed((s) => fromBase64(address(s)), value));
    expect(message).toContain(words);
    expect(message).not.toContain(value);
  });
});

describe("map", () => {
  test("takes lists and objects of references, and its result has fields", async () => {
    const build = (s: StackScope) => {
      const { spec } = s.add(service("db")).out;
      return map({ host: spec.clusterIP, ports: [spec.ports[0].port, 1] }, ({ host, ports }) => ({
        all: ports.map((port) => `${host}:${port}`),
      })).all[1];
    };
    expect(await computed(build, "db", 80)).toBe("db:1");
  });

  test("cannot change the value that it is given", async () => {
    const live = ["b", "a"];
    expect(
      await computed((s) => map(s.add(service("db")).out.spec.clusterIPs, (all) => [...all].concat(all.sort())), live),
    ).toHaveLength(4);
    expect(live).toEqual(["b", "a"]);
  });

  test("reports an exception at its line", async () => {
    const folder = project({ "stack.ts": program('\ns.output("a", map("{", JSON.parse));') });
    const { outputs } = await load(folder);
    expect(await problemOf(() => outputs?.[0]?.value.compute([]))).toEqual({
      code: "mapping-failed",
      source: expect.stringMatching(/stack\.ts:4$/),
      message: expect.stringContaining("threw. SyntaxError"),
    });
  });

  test.each<[string, (s: StackScope) => unknown]>([
    ["a Secret", (s) => credentials(s).out.data.password],
    ["a marked value", (s) => secret(address(s))],
    ["an object that holds a secret", (s) => s.add(configMap("a", { b: credentials(s).out.data.password })).out.data.b],
  ])("hides an exception's message for a value from %s", async (_, source) => {
    const attempt = computed((s) => map(source(s), (value) => JSON.parse(value as string) as number), "hunter2");
    const { message } = await problemOf(attempt);
    expect(message).toContain("hidden");
    expect(message).not.toContain("hunter");
  });

  test.each<[string, (s: StackScope) => unknown, string]>([
    ["nothing", () => undefined, "The result of map() is undefined"],
    ["a rejected promise", () => Promise.reject(new Error("late")), "is async"],
    ["a reference", () => text`a`, "returned a reference"],
    ["a new object", (s) => s.add(configMap("late")), "after the stack's function had ended"],
  ])("refuses a function that gives %s", async (_, result, words) => {
    expect((await problemOf(computed((s) => map(1, () => result(s))))).message).toContain(words);
  });
});

test("what is worked out from a secret is secret", async () => {
  const value = await expression((s) => ({
    url: toBase64(text`${address(s)}:${map(secret({ a: "b" }).a, (a) => a + a)}`),
  }));
  expect(value.secret).toBe(true);
  expect(value.compute(["db"])).toEqual({ url: btoa("db:bb") });
  expect((await expression((s) => text`${address(s)}`)).secret).toBeUndefined();
});
