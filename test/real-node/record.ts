/**
 * Records each scenario into `test/wait/fixtures`. It runs inside the real node, and writes and watches with no waiter,
 * so that a recording does not depend on the logic that it tests.
 */
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Cluster, Place } from "../../src/cluster/cluster.ts";
import { connect } from "../../src/cluster/connect.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { type Change, writeRecording } from "../wait/recording.ts";
import { object } from "./manifests.ts";
import { SCENARIOS, type Scenario } from "./scenarios.ts";

const SECONDS = 70;
/** A rollout that succeeds may take longer than any failure may. */
const SUCCESS_SECONDS = 130;
const AT_ONCE = 13;
const STAGGER_MS = 1_500;
const RELATED = ["Pod", "ReplicaSet", "Event", "ConfigMap", "Secret", "ResourceQuota"];

async function record(cluster: Cluster, { name, before, objects, fails }: Scenario): Promise<void> {
  const namespace = `recorded-${name}`;
  const { resources } = await cluster.discovery();
  const place = (kind: string): Place => {
    const resource = resources.find((each) => each.kind === kind && each.apiVersion !== "events.k8s.io/v1");
    if (!resource) throw new Error(`The server has no ${kind}.`);
    return { resource, namespace: resource.namespaced ? namespace : undefined };
  };
  async function write(manifest: Manifest): Promise<Manifest> {
    const at = { ...place(manifest.kind), name: manifest.metadata.name };
    const answer = await cluster.apply(at, manifest, { manager: "recorder" });
    if (!answer.ok) throw new Error(`${name}: ${answer.refusal.message}`);
    return answer.object;
  }

  await write(object("v1", "Namespace", namespace, {}));
  while (!(await cluster.get({ ...place("ServiceAccount"), name: "default" }))) await sleep(200);
  for (const manifest of before?.objects ?? []) await write(manifest);
  await sleep(1000 * (before?.settle ?? 0));

  const changes: Change[] = [];
  const signal = AbortSignal.timeout(1000 * (fails ? SECONDS : SUCCESS_SECONDS));
  setMaxListeners(0, signal);
  const kinds = new Set([...RELATED, ...objects.map(({ kind }) => kind)]);
  const listed = new Set<string>();
  const watches = [...kinds].map(async (kind) => {
    for await (const event of cluster.watch(place(kind), { signal })) {
      const at = performance.now();
      listed.add(kind);
      if (event.type !== "listed") changes.push({ at, ...event });
      else changes.push(...event.objects.map((found): Change => ({ at, type: "changed", object: found })));
    }
  });
  while (listed.size < kinds.size) await sleep(50);

  const answers = [];
  for (const manifest of objects) answers.push(await write(manifest));
  const start = performance.now();
  await Promise.allSettled(watches);
  await cluster.delete({ ...place("Namespace"), name: namespace }, {});

  const written = answers.slice(-1).map((answer): Change => ({ at: start, type: "changed", object: answer }));
  const kept = [...written, ...changes].filter((change) => change.object.metadata.name !== "kube-root-ca.crt");
  writeRecording(
    name,
    kept.map(({ at, type, object: seen }) => ({ at: Math.max(0, Math.round(at - start)), type, object: slim(seen) })),
  );
  console.log(`Recorded ${name}: ${kept.length} changes`);
}

/** Without the bulk that no rule reads: who owns which field, and where the node keeps a container. */
function slim(seen: Manifest): Manifest {
  const bulk = ["fieldsV1", "containerID", "imageID", "user", "volumeMounts", "tolerations", "hostIPs", "podIPs"];
  const dated = ["ConfigMap", "Secret", "ResourceQuota"].includes(seen.kind);
  const drop = (key: string): boolean => bulk.includes(key) || (key === "managedFields" && !dated);
  return JSON.parse(JSON.stringify(seen, (key, value: unknown) => (drop(key) || value === null ? undefined : value)));
}

const names = process.argv.slice(2);
const limit = pLimit(AT_ONCE);
await Promise.all(
  SCENARIOS.filter(({ name }) => names.length === 0 || names.includes(name)).map((scenario, index) =>
    limit(async () => {
      await sleep((index % AT_ONCE) * STAGGER_MS);
      const cluster = await connect({});
      await record(cluster, scenario).finally(() => cluster.close());
    }),
  ),
);
