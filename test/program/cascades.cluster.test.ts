/** What `plan/still-used.test.ts` cannot show without a server: which objects are planned along with their CRD or account. */
import { expect, test } from "vitest";
import { map } from "../../src/index.ts";
import { kubectl } from "../support/cluster.ts";
import { freshStack, pending, refusal } from "./deploy.ts";

const settings = (name) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { note: "x" } });

function kindIn(group, kind) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  return {
    name: `${plural}.${group}`,
    crd: (note) => ({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}`, annotations: { note } },
      spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
    }),
    object: { apiVersion: `${group}/v1`, kind, metadata: { name: "one" }, spec: { note: "x" } },
  };
}

test("a CRD's objects are replaced with it whatever it refers to, or the plan is refused", async () => {
  const it = await freshStack();
  const [a, b] = ["Left", "Right"].map((kind) => kindIn(`${it.namespace}.example.com`, kind));
  const target = `CustomResourceDefinition/${a.name}`;
  const options = { replace: [target], allow: ["data-loss"] };
  const program = (notesOf) => (s) => {
    const notes = notesOf({ s, left: s.add(a.object), right: s.add(b.object) });
    s.add(a.crd(notes[0]));
    s.add(b.crd(notes[1] ?? "x"));
  };
  const known = program(({ s }) => [s.add(settings("known")).out.data.note]);
  await it.apply(known);
  expect(pending(await it.plan(known))).toEqual({});

  expect(await refusal(it.plan(known, { replace: [target] }))).toMatch(/^needs-consent: .*Left/);
  expect(await refusal(it.plan(known, { ...options, targets: [target] }))).toMatch(
    /^still-used: .*--target leaves out/,
  );
  expect(await refusal(it.destroy({ allow: ["data-loss"], targets: [target] }))).toMatch(
    /^still-used: .*--target leaves out/,
  );

  const own = program(({ left }) => [left.out.spec.note]);
  const crosswise = program(({ left, right }) => [right.out.spec.note, left.out.spec.note]);
  for (const circle of [own, crosswise]) {
    expect((await it.plan(circle)).problems).toEqual([]);
    expect(await refusal(it.plan(circle, options))).toMatch(/^still-used: .*would not be made again/);
  }

  const liveOne = async () => JSON.parse(await kubectl(["get", `${a.name}/one`, "-ojson"], it));
  const late = program(({ s }) => [map(s.add(settings("late")).out.metadata.uid, () => "x")]);
  for (const body of [known, late]) {
    const before = await liveOne();
    expect(pending((await it.apply(body, options)).plan)).toMatchObject({ "Left one": "replace" });
    const after = await liveOne();
    expect(after.spec).toEqual(before.spec);
    expect(after.metadata.uid).not.toBe(before.metadata.uid);
  }
  await it.destroy();
});

test("a token is replaced with its account, though both take values by reference", async () => {
  const it = await freshStack();
  const body = (s) => {
    const annotations = { role: s.add(settings("role")).out.data.note };
    const account = s.add({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "robot", annotations } });
    const metadata = {
      name: "token",
      annotations: { "kubernetes.io/service-account.name": account.out.metadata.name },
    };
    s.add({ apiVersion: "v1", kind: "Secret", type: "kubernetes.io/service-account-token", metadata });
  };
  await it.apply(body);
  expect(pending(await it.plan(body, { replace: ["ServiceAccount/robot"] }))).toEqual({
    "ServiceAccount robot": "replace",
    "Secret token": "replace",
  });
});

test("tokens that compute their accounts' names are planned, though the accounts refer to them crosswise", async () => {
  const it = await freshStack();
  const program = (isCrosswise) => (s) => {
    const names = s.add({ ...settings("names"), data: { a: "a", b: "b" } }).out.data;
    const [first, second] = ["a", "b"].map((name) =>
      s.add({
        apiVersion: "v1",
        kind: "Secret",
        type: "kubernetes.io/service-account-token",
        metadata: { name: `of-${name}`, annotations: { "kubernetes.io/service-account.name": names[name] } },
      }),
    );
    for (const [name, other] of Object.entries({ a: second, b: first })) {
      const annotations = { other: isCrosswise ? other.out.metadata.name : names.a };
      s.add({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, annotations } });
    }
  };
  const options = { replace: ["ServiceAccount/a"] };
  await it.apply(program(false));
  expect(pending(await it.plan(program(false), options))).toEqual({
    "ServiceAccount a": "replace",
    "Secret of-a": "replace",
  });

  expect(pending(await it.plan(program(true)))).toEqual({ "ServiceAccount a": "update", "ServiceAccount b": "update" });
  expect(await refusal(it.plan(program(true), options))).toMatch(/^still-used: .*would not be made again/);
});
