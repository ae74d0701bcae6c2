/** kubectl is the oracle: the same two manifests, applied client-side, must leave the same object. */
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../../src/cluster/connect.ts";
import { resourceOf } from "../../../src/cluster/discovery.ts";
import { threeWayPatch } from "../../../src/gitops/sync/three-way-patch.ts";
import { kindOf } from "../../../src/kinds/kinds.ts";
import { content } from "../../../src/object/content.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { freshNamespace, kubectl, sharedKubeconfig, tryKubectl } from "../../support/cluster.ts";
import { DEPLOYMENT, type Edit, edited } from "../argocd/objects.ts";

const CONTAINER = "spec.template.spec.containers[0]";
const variable = (name: string) => ({ name, value: name });
const [A, B, X] = [variable("A"), variable("B"), variable("X")];
const ports = (...protocols: string[]) => protocols.map((protocol) => ({ containerPort: 53, protocol }));

/** Each is the first manifest's edit, someone else's edit to the live object, and the second manifest's edit. */
const CASES: Record<string, [Edit, Edit, Edit]> = {
  "others' entry stays through a reorder": [{}, { [`${CONTAINER}.env[2]`]: X }, { [`${CONTAINER}.env`]: [B, A] }],
  "a hand edit is overwritten": [{}, { [`${CONTAINER}.image`]: "other" }, {}],
  "a dropped list takes others' entries along": [
    {},
    { [`${CONTAINER}.env[2]`]: X },
    { [`${CONTAINER}.env`]: undefined },
  ],
  "an emptied list does not": [{}, { [`${CONTAINER}.env[2]`]: X }, { [`${CONTAINER}.env`]: [] }],
  "a value over a hand-made reference is refused": [
    {},
    { [`${CONTAINER}.env[0]`]: { name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } } },
    {},
  ],
  "a list of plain values": [
    { "metadata.finalizers": ["a.io/a", "a.io/b"] },
    { "metadata.finalizers[2]": "a.io/x" },
    { "metadata.finalizers": ["a.io/c", "a.io/a"] },
  ],
  "a port gains a second protocol": [
    { [`${CONTAINER}.ports`]: ports("TCP") },
    {},
    { [`${CONTAINER}.ports`]: ports("TCP", "UDP") },
  ],
  "a port loses its second protocol": [
    { [`${CONTAINER}.ports`]: ports("TCP", "UDP") },
    {},
    { [`${CONTAINER}.ports`]: ports("TCP") },
  ],
  "a port with two protocols stays": [
    { [`${CONTAINER}.ports`]: ports("TCP", "UDP") },
    {},
    { [`${CONTAINER}.ports`]: ports("TCP", "UDP"), "spec.paused": true },
  ],
  "a variable that was given twice is given once": [
    { [`${CONTAINER}.env`]: [A, B, { name: "A", value: "2" }] },
    {},
    { [`${CONTAINER}.env`]: [A, B] },
  ],
  "a strategy loses its defaults": [{}, {}, { "spec.strategy": { type: "Recreate" } }],
  "a volume's source that was set by hand goes": [
    {},
    { "spec.template.spec.volumes[0]": { name: "data", hostPath: { path: "/x" } } },
    {},
  ],
  "a null deletes": [{}, {}, { [`${CONTAINER}.resources`]: null }],
};

test("a patch leaves what kubectl's client-side apply leaves", async () => {
  const namespace = await freshNamespace();
  const cluster = await connect({ kubeconfig: sharedKubeconfig() });
  onTestFinished(() => cluster.close());
  const resource = resourceOf(await cluster.discovery(), DEPLOYMENT.manifest);
  if (!resource) throw new Error("There are no Deployments.");
  const schema = await cluster.schema(resource.apiVersion, resource.kind);
  const cases = Object.entries(CASES).map(([title, [first, byHand, second]], index) => {
    const named = edited(DEPLOYMENT.manifest, { "metadata.name": `case-${index}` });
    return {
      title,
      at: { resource, namespace, name: `case-${index}` },
      first: edited(named, first),
      byHand,
      second: edited(named, second),
    };
  });
  const list = (items: Manifest[]) => ({ namespace, stdin: JSON.stringify({ apiVersion: "v1", kind: "List", items }) });
  const shown = (object?: Manifest) => object && content(object, kindOf(object).derived?.(object));
  await kubectl(["apply", "-f", "-"], list(cases.map(({ first }) => first)));

  const ours: Record<string, Manifest | undefined> = {};
  for (const { title, at, first, byHand, second } of cases) {
    const { spec, metadata } = edited((await cluster.get(at)) ?? first, byHand);
    const live = await cluster.patch(
      at,
      { spec, metadata: { finalizers: metadata.finalizers } },
      { manager: "someone" },
    );
    if (!live.ok) throw new Error(live.refusal.message);
    const patch = threeWayPatch(first, second, live.object, schema);
    const answer = await cluster.patch(at, patch, { manager: "test", strategic: true, dryRun: true });
    ours[title] = shown(answer.ok ? answer.object : live.object);
  }
  const { stderr } = await tryKubectl(["apply", "-f", "-"], list(cases.map(({ second }) => second)));
  expect(stderr).toContain("valueFrom");
  for (const { title, at } of cases) expect.soft(ours[title], title).toEqual(shown(await cluster.get(at)));
});
