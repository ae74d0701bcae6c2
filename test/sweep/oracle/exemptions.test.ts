/** Each exemption excuses what it is meant for, and not what lies beside it. */
import { expect, test } from "vitest";
import type { Cluster } from "../../../src/cluster/cluster.ts";
import type { JsonObject } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import type { Event, History, Version } from "../history.ts";
import { differencesFromFresh, overwritten } from "./end-state.ts";
import { untrueFields } from "./fields.ts";
import { judgeRefusal } from "./judge.ts";

const object = (spec: JsonObject): Manifest => ({ apiVersion: "v1", kind: "Thing", metadata: { name: "one" }, spec });
const version = (declared: JsonObject, created = declared): Version => ({
  manifest: object(declared),
  fresh: object(created),
});

function historyOf(first: Version, editedTo?: JsonObject, patch = {}): History {
  const events: Event[] = [{ type: "created", manifest: first.manifest, by: "leadline" }];
  if (editedTo) events.push({ type: "edited", patch, before: first.fresh, after: object(editedTo) });
  return { kind: { schema: {} }, versions: [first], events } as History;
}

test.each([0, ""])("a dropped %j must go if the server stored it, and not if it stood for the default", (zero) => {
  const stored = version({ user: zero });
  expect(differencesFromFresh(historyOf(stored), version({}), stored.fresh, stored.fresh)).toHaveLength(1);

  const defaulted = version({ user: zero }, { user: 7 });
  expect(
    differencesFromFresh(historyOf(defaulted), version({}, { user: 8 }), defaulted.fresh, defaulted.fresh),
  ).toEqual([]);
});

test("a hand edit excuses the defaults that follow from it, and nothing else in the spec", () => {
  const [first, edited] = [version({ size: 1 }), { size: 1, type: "NodePort" }];
  const endingWith = (more: JsonObject) =>
    differencesFromFresh(
      historyOf(first, edited),
      version({ size: 2 }),
      object(edited),
      object({ ...edited, size: 2, ...more }),
    );

  expect(endingWith({ externalTrafficPolicy: "Cluster" })).toEqual([]);
  expect(endingWith({ invented: true })).toHaveLength(1);
});

test.each([
  ["ExternalName", 0],
  ["NodePort", 1],
])("a declared traffic policy is lost to the type %s, set by hand: %i faults", (type, count) => {
  const next = version({ internalTrafficPolicy: "Local" });
  expect(differencesFromFresh(historyOf(version({}), { type }), next, object({ type }), object({ type }))).toHaveLength(
    count,
  );
});

test("inherited labels may be lost only once someone has removed one of them and added another", () => {
  const labelled = (labels: Record<string, string>): Manifest => ({ ...object({}), metadata: { name: "one", labels } });
  const first = { manifest: object({}), fresh: labelled({ app: "web", tier: "front" }) };
  function faultsAfter(edit: Record<string, string>) {
    const history = historyOf(first);
    history.events.push({ type: "edited", patch: {}, before: first.fresh, after: labelled(edit) });
    return differencesFromFresh(history, first, labelled(edit), labelled({ team: "a" }));
  }

  expect(faultsAfter({ tier: "front", team: "a" })).toEqual([]);
  expect(faultsAfter({ app: "web", tier: "front", team: "a" })).toHaveLength(2);
});

test("a dropped structure that holds a hand edit may get defaults back, and may keep no dropped value", () => {
  const [first, edited] = [
    version({ probe: { port: 80, period: 5 }, size: 1 }),
    { probe: { port: 53, period: 5 }, size: 1 },
  ];
  const endingWith = (spec: JsonObject) =>
    differencesFromFresh(historyOf(first, edited), version({}), object(edited), object(spec));

  expect(endingWith({ probe: { port: 53, period: 10 } })).toEqual([]);
  expect(endingWith({ probe: { port: 53, period: 5 } })).toHaveLength(1);
  expect(endingWith({ probe: { port: 53 }, size: 2 })).toHaveLength(1);
});

test("a ReplicationController's default selector may have a pod label that was added by hand, and no other", () => {
  const spec = (selector: JsonObject, labels: JsonObject) => ({ selector, template: { metadata: { labels } } });
  const [ours, both] = [{ app: "web" }, { app: "web", team: "a" }];
  const faults = (declared: JsonObject, selector: JsonObject, kind = "ReplicationController") =>
    differencesFromFresh(
      historyOf(version(spec(ours, ours)), spec(ours, both)),
      version(spec(declared, ours), spec(ours, ours)),
      object(spec(ours, both)),
      { ...object(spec(selector, both)), kind },
    ).filter((fault) => fault.startsWith("/spec"));

  expect(faults({}, both)).toEqual([]);
  expect(faults(ours, both)).toHaveLength(1);
  expect(faults({}, { ...ours, team: "b" })).toHaveLength(1);
  expect(faults({}, { ...ours, other: "a" })).toHaveLength(1);
  expect(faults({}, both, "Service")).toHaveLength(1);
});

test("a list that was replaced by hand need not hold the default's entries, and one that nobody touched must", () => {
  const [first, next] = [version({ modes: ["c", "d"] }), version({}, { modes: ["a", "b"] })];
  const short = object({ modes: ["a"] });
  expect(differencesFromFresh(historyOf(first, { modes: ["a"] }), next, short, short)).toEqual([]);
  expect(differencesFromFresh(historyOf(first), next, first.fresh, short)).toHaveLength(1);
});

test("a list that is declared empty may lack what admission gave it only if someone took that away", () => {
  const schema = { properties: { spec: { properties: { guards: { "x-kubernetes-list-type": "set" } } } } };
  const [first, next] = [version({}, { guards: ["given"] }), version({ guards: [] }, { guards: ["given"] })];
  const faults = (history: History, before: Manifest) =>
    differencesFromFresh({ ...history, kind: { schema } } as History, next, before, object({}));
  expect(faults(historyOf(first, {}), object({}))).toEqual([]);
  expect(faults(historyOf(first), first.fresh)).toHaveLength(1);
});

test("a forbidden PUT excuses only a refusal that gives the same reason", async () => {
  const refusal = { status: 403, message: 'things "one" is forbidden: its class cannot grow', causes: [] };
  const refuse = async () => ({ ok: false, refusal });
  const cluster = { update: refuse, patch: refuse } as unknown as Cluster;
  const first = version({ size: 1 });
  const judge = (message: string) =>
    judgeRefusal(cluster, historyOf(first), version({ size: 2 }), first.fresh, { code: "denied", message });

  expect(await judge("Thing one is denied: its class cannot grow.")).toEqual([]);
  expect(await judge("Thing one is too large.")).toHaveLength(1);
});

test.each([
  ["Secret", "(secret)", 0],
  ["Secret", "plain", 1],
  ["ConfigMap", "(secret)", 1],
  ["ConfigMap", "(unknown)", 1],
  ["ConfigMap", "plain", 0],
])("the data of a %s, shown as %s, has %d faults", (kind, after, faults) => {
  const fields = [{ path: "data.key", change: "add" as const, after }];
  expect(untrueFields(fields, { kind, data: {} }, { kind, data: { key: "plain" } })).toHaveLength(faults);
});

test("an address counts as set by hand if the edit names it, and not if the server allocated it", () => {
  const [first, edited] = [version({ type: "ExternalName" }), { clusterIP: "10.96.0.9" }];
  const before = { ...object(edited), metadata: { name: "one", managedFields: [{ manager: "kubectl-patch" }] } };
  const takenAfter = (spec: JsonObject) =>
    overwritten(
      historyOf(first, edited, { spec }),
      version({ clusterIP: "None" }),
      before,
      object({ clusterIP: "None" }),
    );

  expect(takenAfter({ type: null, ...edited })).toEqual(["/spec/clusterIP"]);
  expect(takenAfter({ type: null })).toEqual([]);
});

test("a port that was added by hand may get a node port only where the declared ports get one", () => {
  const [first, edited] = [version({ ports: { a: {} } }), { ports: { a: {}, b: { port: 30 } } }];
  const endingWith = (a: JsonObject) =>
    differencesFromFresh(
      historyOf(first, edited),
      version({ ports: { a: {} } }, { ports: { a } }),
      object(edited),
      object({ ports: { a, b: { port: 30, nodePort: 30001 } } }),
    );

  expect(endingWith({ nodePort: 30000 })).toEqual([]);
  expect(endingWith({})).toHaveLength(1);
});
