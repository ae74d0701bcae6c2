import { expect, test } from "vitest";
import { ownedState, tidy } from "../../src/object/content.ts";
import { fieldsOf, leaves, parseFields, toFieldsV1 } from "../../src/object/field-set.ts";
import { deployTool } from "../../src/object/managers.ts";
import { hasDuplicateKeys, overlay } from "../../src/object/overlay.ts";
import { formatPath } from "../../src/object/path.ts";
import { schemaFaults } from "../../src/object/validate.ts";
import { CONTAINER, env } from "./values.ts";

test("a manifest's fields are spelled as the server spells them, and read back", () => {
  const fields = fieldsOf(
    { args: ["a"], env: env("A"), finalizers: ["f"], labels: { a: "1" }, selector: { a: "1" } },
    CONTAINER,
  );
  expect(toFieldsV1(fields)).toEqual({
    "f:args": {},
    "f:env": { 'k:{"name":"A"}': { ".": {}, "f:name": {}, "f:value": {} } },
    "f:finalizers": { 'v:"f"': {} },
    "f:labels": { "f:a": {} },
    "f:selector": {},
  });
  expect(leaves(parseFields(toFieldsV1(fields))).map(formatPath)).toEqual([
    "args",
    "env[name=A].name",
    "env[name=A].value",
    "finalizers[=f]",
    "labels.a",
    "selector",
  ]);
});

test("an overlay takes the declared order, and others' entries keep their place", () => {
  const merged = overlay(
    { env: env("X", "A", "Y", "B"), selector: { a: "1" }, labels: { a: "1" } },
    { env: env("B", "C", "A"), selector: { b: "2" }, labels: { b: "2" } },
    CONTAINER,
  );
  expect(merged).toEqual({ env: env("X", "B", "C", "A", "Y"), selector: { b: "2" }, labels: { a: "1", b: "2" } });
});

test("a null is absent except in free-form content, and a defaulted key is spelled out", () => {
  const tidied = tidy(
    {
      image: null,
      labels: { a: null },
      values: { a: { b: null } },
      ports: [{ port: 1 }, { port: 1, protocol: "TCP" }],
    },
    CONTAINER,
  );
  expect(tidied).toEqual({
    labels: {},
    values: { a: { b: null } },
    ports: [1, 2].map(() => ({ port: 1, protocol: "TCP" })),
  });
  expect(hasDuplicateKeys(tidied, CONTAINER)).toBe(true);
});

test("the owned state moves with the stack's own fields and their order, and with nothing else", () => {
  const fieldsV1 = toFieldsV1(fieldsOf({ env: env("A", "B") }, CONTAINER));
  const state = (content) =>
    ownedState(
      { metadata: { uid: "1", managedFields: [{ manager: "us", operation: "Apply", fieldsV1 }] }, ...content },
      "us",
    );
  const applied = state({ env: env("A", "B") });
  expect(state({ env: env("A", "X", "B"), image: "theirs", status: {} })).toBe(applied);
  for (const changed of [env("B", "A"), env("A"), [{ name: "A", value: "new" }, ...env("B")]])
    expect(state({ env: changed })).not.toBe(applied);
});

test("plain kubectl deploys only when it applies", () => {
  const entries = [
    { manager: "kubectl", operation: "Apply" },
    { manager: "kubectl", operation: "Update" },
    { manager: "kubectl-edit", operation: "Update" },
    { manager: "pulumi-resource-kubernetes.exe", operation: "Update" },
    { manager: "helm", operation: "Update", subresource: "scale" },
  ];
  expect(entries.map(deployTool)).toEqual(["patch", undefined, undefined, "whole", undefined]);
});

test("a schema's faults name the field and never the value", () => {
  const schema = {
    type: "object",
    required: ["size", "mode"],
    properties: {
      size: { type: "integer", minimum: 1 },
      mode: { type: "string", default: "a" },
      name: { type: "string", pattern: "^[a-z]+$" },
      tier: { type: "string", enum: ["gold"] },
      flag: { type: "string" },
      port: { "x-kubernetes-int-or-string": true },
    },
  };
  const faults = schemaFaults({ szie: 1, name: "Hunter2", tier: "tin", flag: true, port: "http" }, schema);
  expect(faults.map(({ path, message }) => `${formatPath(path)} ${message}`)).toEqual([
    'szie is not a known field. Did you mean "size"?',
    "name must match ^[a-z]+$.",
    'tier must be one of "gold".',
    "flag must be text, but is a boolean, as unquoted yes, no, on and off are too. Put it in quotes.",
  ]);
  expect(schemaFaults({}, schema)).toEqual([{ path: ["size"], message: "is required." }]);
});
