/** What goes along with a deleted or replaced object is in the plan, or the plan is refused or needs consent. */
import { describe, expect, test } from "vitest";
import { managerOf } from "../../src/object/managers.ts";
import { create, drop, judge, manifest, replace, unchanged } from "./decided.ts";

const managedFields = [{ manager: managerOf({ namespace: "home", name: "shop" }), operation: "Apply" }];
const annotated = (object, annotations) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
});
const recorded = (live, entry) => ({
  ...drop({ ...live, metadata: { ...live.metadata, managedFields } }).object,
  entry: { uid: live.metadata.uid, ...entry },
});
const forget = (live) => ({ ...drop(live), action: "forget", object: recorded(live) });
const deferred = (plan) => ({ ...plan, action: "deferred", expected: plan.action });
const targeting = (plans, ...untargeted) => judge(plans, { untargeted, flags: { targets: ["*/host"] } }).refusals;

const namespace = manifest("Namespace", "shop");
const claim = manifest("PersistentVolumeClaim", "held");
const crd = manifest("CustomResourceDefinition", "host", { spec: { group: "example.com", names: { kind: "Widget" } } });
const token = manifest(
  "Secret",
  "held",
  { type: "kubernetes.io/service-account-token" },
  { annotations: { "kubernetes.io/service-account.name": "host" } },
);
const REMADE = [
  ["a CRD", crd, manifest("Widget", "held")],
  ["a ServiceAccount", manifest("ServiceAccount", "host"), token],
  ["a Service", manifest("Service", "host"), manifest("Endpoints", "host", {}, { uid: "uid-held" })],
];
const OTHERS = [
  ["a Namespace", namespace, claim],
  [
    "an owner",
    manifest("ConfigMap", "host"),
    manifest("ConfigMap", "held", {}, { ownerReferences: [{ uid: "uid-host" }] }),
  ],
];

describe.each([...REMADE, ...OTHERS])("%s", (_, host, held) => {
  const refused = [`still-used ${host.metadata.name}`];

  test.each([
    ["deleted", drop(host)],
    ["replaced", replace(host, host)],
    ["replaced once a value is known", deferred(replace(host, host))],
  ])("that is %s takes along only what the plan shows", (_, going) => {
    expect(targeting([going, drop(held)])).toEqual([]);
    expect(targeting([going], recorded(held))).toEqual(refused);
    expect(targeting([going], unchanged(held).object)).toEqual(refused);
    expect(targeting([going, unchanged(held)])).toEqual(refused);
    expect(targeting([going, forget(annotated(held, { "leadline/keep": "true" }))])).toEqual(refused);
    expect(targeting([going, forget(annotated(held, { "leadline/protect": "true" }))])).toEqual([
      `protected ${host.metadata.name}`,
    ]);
  });
});

describe.each(REMADE)("%s that is replaced", (_, host, held) => {
  const going = replace(host, host);
  const within = (plan) => ({ ...plan, object: { ...plan.object, ...(host === crd && { definedBy: going.object }) } });

  test("has what goes with it made again afterwards, and never before", () => {
    for (const plan of [within(replace(held, held)), within(create(held))]) {
      expect(judge([going, plan]).refusals).toEqual([]);
      expect(judge([going, plan], { after: [[going, plan]] }).refusals).toEqual(["still-used host"]);
    }
  });

  test("spares a protected object whose own replace is not decided yet", () => {
    const guarded = annotated(held, { "leadline/protect": "true" });
    expect(judge([going, within(deferred(replace(held, held)))]).refusals).toEqual([]);
    expect(judge([going, within(deferred(replace(guarded, guarded)))]).refusals).toEqual(["protected host"]);
  });
});

test("what the stack only lets go of, and a hook's claim, need consent to go with their Namespace", () => {
  const hook = (live) => ({ untargeted: [recorded(live, { hook: true })] });
  expect(judge([drop(namespace), forget(claim)]).refusals).toEqual(["needs-consent shop"]);
  expect(judge([drop(namespace), forget(claim)], { flags: { allow: ["data-loss"] } }).refusals).toEqual([]);
  expect(judge([drop(namespace)], hook(claim)).refusals).toEqual(["needs-consent shop"]);
  expect(judge([drop(namespace)], hook(manifest("Pod", "migrate"))).refusals).toEqual([]);
});
