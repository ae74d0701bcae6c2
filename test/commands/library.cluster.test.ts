import { describe, expect, test } from "vitest";
import { apply, destroy, plan } from "../../src/index.ts";
import { configMap, failure, newRig } from "../apply/rig.ts";

/** As JavaScript calls them, with no type check. */
const OPERATIONS = { plan, apply, destroy } as Record<string, (options: unknown) => Promise<unknown>>;

describe.concurrent.each(Object.entries(OPERATIONS))("%s", (name, operation) => {
  test("refuses each wrong option, and leaves the stack alone", async () => {
    const rig = await newRig();
    await rig.apply([configMap("a"), configMap("b")]);
    const base = { ...rig.options, sources: [rig.write([configMap("c")])] };
    const mistakes: [object, string, string][] = [
      [{ target: ["ConfigMap/a"] }, "unknown-option", `${name}() has no option "target". Did you mean "targets"?`],
      [{ target: undefined }, "unknown-option", 'Did you mean "targets"?'],
      [{ dryRun: true }, "unknown-option", "It has stack, namespace,"],
      [{ constructor: 1 }, "unknown-option", '"constructor"'],
      [{ throwaway: {} }, "unknown-option", '"throwaway"'],
      [{ helm: { value: ["a.yaml"] } }, "unknown-option", '"helm.value". Did you mean "values"?'],
      [name === "plan" ? { plan: "a.plan" } : { out: "a.plan" }, "unknown-option", "Only "],
      [{ targets: "ConfigMap/a" }, "invalid-option", "must be a list"],
      [{ targets: [] }, "invalid-option", "To mean the whole stack, leave it out."],
      [{ targets: null }, "invalid-option", "must be a list"],
      [{ targets: [undefined] }, "invalid-option", "must be a list"],
      [{ sources: [{ kind: "ConfigMap" }] }, "invalid-option", "paths and stacks"],
      [{ adopt: "false" }, "invalid-option", "true or false"],
      [{ allow: ["dataloss"] }, "invalid-option", 'Did you mean "data-loss"?'],
      [{ allow: "downtime" }, "invalid-option", "must be a list"],
      [{ context: "" }, "invalid-option", "not empty"],
      [{ timeoutMs: Number.NaN }, "invalid-option", "milliseconds"],
      [{ confirm: false }, "invalid-option", "a function"],
      [{ signal: new AbortController() }, "invalid-option", "an AbortSignal"],
      [{ helm: { set: "password=hunter2" } }, "invalid-option", '"helm.set"'],
    ];
    for (const [mistake, code, words] of mistakes) {
      const { codes, message } = await failure(operation({ ...base, ...mistake }));
      expect({ codes, message }).toEqual({ codes: [code], message: expect.stringContaining(words) });
      expect(message).not.toContain("hunter2");
    }
    expect(await rig.names("ConfigMap")).toEqual(["a", "b"]);
  });

  test("refuses what is no object of options", async () => {
    for (const options of ["shop", null, ["k8s/"], Promise.resolve({})])
      expect((await failure(operation(options))).codes).toEqual(["invalid-option"]);
  });
});

test("one object of options serves plan, apply and destroy", async () => {
  const rig = await newRig({ bare: true });
  const options = {
    ...rig.options,
    sources: [rig.write([configMap("a")])],
    helm: {},
    adopt: true,
    createNamespace: true,
    rollbackOnFailure: true,
    timeoutMs: Number.POSITIVE_INFINITY,
    wait: true,
    out: undefined,
    confirm: () => true,
  };
  expect((await plan(options)).problems).toEqual([]);
  expect((await apply(options)).revision).toBe(1);
  expect((await failure(destroy({ ...options, plan: "a.plan" } as object))).codes).toEqual(["unknown-option"]);
  await destroy(options);
  expect(await rig.names("ConfigMap")).toEqual([]);
});

test("an option that is inherited counts", async () => {
  const rig = await newRig();
  await rig.apply([configMap("a"), configMap("b")]);
  await destroy(Object.assign(Object.create({ targets: ["ConfigMap/a"] }), rig.options));
  expect(await rig.names("ConfigMap")).toEqual(["b"]);
});
