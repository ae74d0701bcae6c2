import fc from "fast-check";
import { expect, test } from "vitest";
import { freshNamespace } from "../support/cluster.ts";
import type { Fault } from "../support/fault-proxy.ts";
import { eventually } from "../support/run.ts";
import { AS_TEST, accepted, CONFIG_MAPS, configMap, open, problemOf, proxyFor } from "./rig.ts";

const FAULTS: Fault[] = [
  { do: "reset" },
  { do: "goaway" },
  { do: "disconnect" },
  { do: "drop-reply" },
  { do: "cut-reply" },
  { do: "cut-reply", how: "disconnect" },
  { do: "answer", status: 429 },
  { do: "answer", status: 503 },
];
const SEEDS = Number(process.env.LEADLINE_TEST_SEEDS ?? 1);
const cases = Array.from({ length: SEEDS }, (_, seed) => [false, true].map((http1) => ({ seed, http1 }))).flat();

test.each(cases)("concurrent writes and a watch of them outlast faults at random: %j", async ({ seed, http1 }) => {
  const namespace = await freshNamespace("storm");
  const proxy = await proxyFor({ http1 });
  const cluster = await open(proxy.kubeconfig);
  await cluster.version();
  const names = Array.from({ length: 70 }, (_, i) => `c${i}`);
  const strikes = fc.tuple(fc.integer({ min: 1, max: names.length }), fc.constantFrom(...FAULTS));
  // Fewer than one request's retries, since a cut connection strikes every request on it.
  const faults = new Map(fc.sample(fc.noBias(strikes), { seed, numRuns: 7 }));
  proxy.decide = ({ index }) => faults.get(index);

  async function watched(): Promise<string[]> {
    const seen = new Set<string>();
    const signal = new AbortController().signal;
    for await (const event of cluster.watch({ resource: CONFIG_MAPS, namespace }, { signal })) {
      for (const { metadata } of event.type === "listed" ? event.objects : [event.object]) seen.add(metadata.name);
      if (names.every((name) => seen.has(name))) break;
    }
    return names.filter((name) => seen.has(name));
  }
  async function write(name: string): Promise<string> {
    const answer = await cluster.apply(...configMap(namespace, name, { a: "é".repeat(10_000) }), AS_TEST);
    return accepted(answer).metadata.name;
  }
  expect(await Promise.all([watched(), Promise.all(names.map(write))])).toEqual([names, names]);
});

test("writes get through a connection that is cut again and again", async () => {
  const proxy = await proxyFor();
  const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: 5 });
  await cluster.version();
  // Each connection serves ten writes and is then cut. The first write is struck more often than an outage allows for.
  const CUTS = 9;
  const turnOf = (write: number): number => (write === 0 ? CUTS : Math.floor(write / 10));
  let cuts = 0;
  proxy.decide = ({ path }) => (turnOf(Number(/\d+$/.exec(path)?.[0])) > cuts ? { do: "hang" } : undefined);
  const writes = Array.from({ length: 100 }, (_, i) =>
    cluster.apply(...configMap("default", `c${i}`), { ...AS_TEST, dryRun: true }),
  );
  for (; cuts < CUTS; cuts++) {
    await Promise.all(writes.filter((_, i) => turnOf(i) === cuts));
    await eventually("the first write", () => proxy.requests.filter(({ path }) => path.endsWith("/c0")).length > cuts);
    proxy.disconnect();
  }
  expect((await Promise.all(writes)).filter(({ ok }) => ok)).toHaveLength(100);
});

test.each([429, 503])("a server that answers nothing but %i is not sent the whole queue", async (status) => {
  const proxy = await proxyFor();
  const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: 3 });
  proxy.decide = () => ({ do: "answer", status });
  const problems = await Promise.all(Array.from({ length: 2000 }, () => problemOf(cluster.text("/version"))));
  expect(problems.filter(({ message }) => !message.includes(`HTTP ${status}`))).toEqual([]);
  expect(proxy.requests.length).toBeLessThan(1000);
});
