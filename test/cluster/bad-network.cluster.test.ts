import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import type { Cluster, WatchEvent } from "../../src/cluster/cluster.ts";
import { freshNamespace, uniqueName } from "../support/cluster.ts";
import type { Fault, FaultProxy, SeenRequest } from "../support/fault-proxy.ts";
import { eventually } from "../support/run.ts";
import { AS_TEST, accepted, CONFIG_MAPS, configMap, inTurn, open, problemOf, proxyFor } from "./rig.ts";

let namespace: string;
beforeAll(async () => {
  namespace = await freshNamespace("network");
});

/** The timeout of a test that waits for one to pass. It also bounds connecting, and the requests that are to succeed. */
const BRIEF_SECONDS = 3;

const isWatch = ({ query }: SeenRequest) => query.has("watch");
const many = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, i) => make(i));

describe.each([
  ["HTTP/2", false],
  ["HTTP/1.1", true],
])("over %s", (_, http1) => {
  async function rig() {
    const proxy = await proxyFor({ http1 });
    const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: 20 });
    await cluster.version();
    await proxy.restore();
    const name = uniqueName();
    const [at, body] = configMap(namespace, name, { text: "é".repeat(50) });
    return { proxy, cluster, at, body };
  }

  const statuses: Fault[] = [
    { do: "answer", status: 429 },
    { do: "answer", status: 500, message: "etcdserver: leader changed" },
    { do: "answer", status: 502, body: "<html>Bad Gateway</html>" },
    { do: "answer", status: 500 },
    { do: "answer", status: 504 },
  ];
  test.each<Fault>([
    ...(http1 ? [] : [...statuses, { do: "goaway" } as const, { do: "disconnect" } as const]),
    { do: "answer", status: 503 },
    { do: "reset" },
    { do: "drop-reply" },
    { do: "cut-reply" },
  ])("a write and a read outlast %j", async (fault) => {
    const { proxy, cluster, at, body } = await rig();
    proxy.decide = inTurn([fault, { do: "pass" }, fault]);
    expect(accepted(await cluster.apply(at, body, AS_TEST)).data).toEqual(body.data);
    expect((await cluster.get(at))?.data).toEqual(body.data);
    expect(proxy.requests.map(({ method }) => method)).toEqual(["PATCH", "PATCH", "GET", "GET"]);
  });

  test("half a text is never taken for the whole", async () => {
    const { proxy, cluster } = await rig();
    const whole = await cluster.text("/openapi/v3/apis/coordination.k8s.io/v1");
    for (const how of ["reset", "disconnect"] as const) {
      proxy.decide = inTurn([{ do: "cut-reply", how }]);
      expect(await cluster.text("/openapi/v3/apis/coordination.k8s.io/v1")).toBe(whole);
    }
  });

  test("a create or delete whose reply is lost comes back as a 409 or 404", async () => {
    const { proxy, cluster, at, body } = await rig();
    proxy.decide = inTurn([{ do: "drop-reply" }, { do: "pass" }, { do: "drop-reply" }]);
    expect(await cluster.create(at, body, AS_TEST)).toMatchObject({ refusal: { reason: "AlreadyExists" } });
    expect(await cluster.delete(at, {})).toMatchObject({ refusal: { status: 404 } });
  });

  test("a request that hangs is sent again on a new connection", async () => {
    const { proxy, cluster, at } = await rig();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    proxy.decide = ({ index }) => {
      if (index > 0) return undefined;
      vi.advanceTimersByTime(20_000).useRealTimers();
      return { do: "hang" };
    };
    expect(await cluster.get(at)).toBeUndefined();
    expect(proxy.connections).toBeGreaterThan(1);
  });

  test("an abort stops what is under way and what is queued", async () => {
    const proxy = await proxyFor({ http1 });
    const control = new AbortController();
    const cluster = await open(proxy.kubeconfig, { signal: control.signal });
    proxy.decide = () => ({ do: "hang" });
    const results = Promise.allSettled(many(100, () => cluster.text("/version")));
    await eventually("a request", () => proxy.requests.length);
    control.abort(new Error("enough"));
    expect(await results).toEqual(many(100, () => ({ status: "rejected", reason: control.signal.reason })));
  });

  test("a watch misses nothing across a cut, and lists again after a 410", async () => {
    const { proxy, cluster, at, body } = await rig();
    const control = new AbortController();
    const selection = { fieldSelector: `metadata.name=${at.name}`, signal: control.signal };
    const events = cluster.watch({ resource: CONFIG_MAPS, namespace }, selection)[Symbol.asyncIterator]();
    const next = async () => (await events.next()).value as WatchEvent;
    expect(await next()).toEqual({ type: "listed", objects: [] });
    await cluster.apply(at, body, AS_TEST);
    expect(await next()).toMatchObject({ type: "changed", object: { kind: "ConfigMap", data: body.data } });

    proxy.disconnect();
    await cluster.patch(at, { data: { text: "second" } }, AS_TEST);
    expect(await next()).toMatchObject({ type: "changed", object: { data: { text: "second" } } });

    const expired = `${JSON.stringify({ type: "ERROR", object: { kind: "Status", code: 410, reason: "Expired" } })}\n`;
    for (const fault of [{ status: 200, body: expired }, { status: 410 }]) {
      proxy.decide = inTurn([{ do: "answer", ...fault }], isWatch);
      const listed = next();
      proxy.disconnect();
      expect(await listed).toMatchObject({ type: "listed", objects: [{ data: { text: "second" } }] });
    }

    await cluster.delete(at, {});
    let event = await next();
    while (event.type === "listed" && event.objects.length > 0) event = await next();
    expect(event.type === "deleted" || (event.type === "listed" && event.objects.length === 0)).toBe(true);
    const last = events.next();
    control.abort();
    expect(await last).toEqual({ done: true, value: undefined });
  });
});

describe("retries are bounded", () => {
  test("a lasting 503 is a refusal for a write and an error for a read", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: BRIEF_SECONDS });
    const [at, body] = configMap(namespace, "never");
    proxy.decide = () => ({ do: "answer", status: 503, message: "shutting down" });
    // Retries are bounded by time too, and it is their number that is counted here.
    const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now());
    onTestFinished(() => clock.mockRestore());
    const [answer, problem] = await Promise.all([cluster.apply(at, body, AS_TEST), problemOf(cluster.get(at))]);
    expect(answer).toMatchObject({ ok: false, refusal: { status: 503, message: "shutting down" } });
    expect(problem).toEqual({
      code: "server-error",
      message: `Cannot get ConfigMap ${namespace}/never: shutting down (HTTP 503).`,
    });
    expect(proxy.requests).toHaveLength(16);
  });

  test("an outage fails the whole queue, and the connection works again after it", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: BRIEF_SECONDS });
    const [at] = configMap(namespace, "never");
    await cluster.version();
    proxy.decide = () => ({ do: "refuse" });
    const problems = await Promise.all(many(500, () => problemOf(cluster.get(at))));
    expect(new Set(problems.map(({ code }) => code))).toEqual(new Set(["unreachable"]));
    await proxy.restore();
    expect(await cluster.get(at)).toBeUndefined();
  });

  test("a server that hangs for good gets two tries, and the queue behind them none", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: BRIEF_SECONDS });
    await cluster.version();
    await proxy.restore();
    proxy.decide = () => ({ do: "hang" });
    const [problem] = await Promise.all(many(300, () => problemOf(cluster.text("/version"))));
    expect(problem?.message).toMatch(new RegExp(`no answer in ${BRIEF_SECONDS} s.*LEADLINE_REQUEST_TIMEOUT`));
    expect(proxy.requests.length).toBeLessThanOrEqual(64 * 2);
  });

  test.each([
    ["an unknown field", { dta: {} }],
    ["a wrong type", { data: { port: 80 } }],
    ["a list for a map", { data: ["a"] }],
    ["bad base64", { binaryData: { a: "!" } }],
    ["a label that is a number", { metadata: { name: "bad", labels: { a: 1 } } }],
    ["an entry given twice", { metadata: { name: "bad", finalizers: ["a/b", "a/b"] } }],
  ])("the 500 for %s is not retried", async (_, fields) => {
    const proxy = await proxyFor();
    const [at, body] = configMap(namespace, "bad");
    const answer = await (await open(proxy.kubeconfig)).apply(at, { ...body, ...fields }, AS_TEST);
    expect(answer).toMatchObject({ refusal: { status: 500 } });
    expect(proxy.requests).toHaveLength(1);
  });

  test("a write is not sent again once it is called off", async () => {
    const proxy = await proxyFor();
    const control = new AbortController();
    proxy.decide = () => {
      control.abort(new Error("the lock is lost"));
      return { do: "reset" };
    };
    const writing = (await open(proxy.kubeconfig)).apply(...configMap(namespace, "off"), {
      ...AS_TEST,
      unless: control.signal,
    });
    await expect(writing).rejects.toThrow("the lock is lost");
    expect(proxy.requests).toHaveLength(1);
  });

  test("a request that the server always breaks off is named, since its object may be the cause", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: BRIEF_SECONDS });
    proxy.decide = () => ({ do: "reset" });
    const { message } = await problemOf(cluster.apply(...configMap(namespace, "fatal"), AS_TEST));
    expect(message).toContain(`The request for /api/v1/namespaces/${namespace}/configmaps/fatal is broken off`);
  });

  test("a watch of a server that is gone fails", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig, { requestTimeoutSeconds: BRIEF_SECONDS });
    proxy.decide = inTurn([{ do: "refuse" }], isWatch);
    const problem = await problemOf(async () => {
      const signal = new AbortController().signal;
      for await (const { type } of cluster.watch({ resource: CONFIG_MAPS, namespace }, { signal }))
        expect(type).toBe("listed");
    });
    expect(problem.code).toBe("unreachable");
    expect(proxy.requests.filter(isWatch)).toHaveLength(1);
  });
});

describe("a good neighbour", () => {
  /** Holds every request for `/version` until the test lets it go. */
  function holding(proxy: FaultProxy) {
    const held: ((fault?: Fault) => void)[] = [];
    proxy.decide = ({ path }) => (path === "/version" ? new Promise((resolve) => held.push(resolve)) : undefined);
    return {
      held,
      until: (count: number) => eventually(`${count} requests`, () => held.length >= count),
      release(fault?: Fault): void {
        for (const resolve of held.splice(0)) resolve(fault);
      },
    };
  }

  /** It follows them down the one connection, so by its answer the proxy has seen all the requests sent before it. */
  const flush = (cluster: Cluster) => cluster.get(configMap(namespace, "marker")[0], { urgent: true });

  test("a server gets one connection, and 64 requests at once", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig);
    const { held, until, release } = holding(proxy);
    const all = Promise.all(many(3 * 64, () => cluster.text("/version")));
    for (let round = 0; round < 3; round++) {
      await until(64);
      await flush(cluster);
      expect(held).toHaveLength(64);
      release();
    }
    await all;
    expect(proxy.connections).toBe(1);
  });

  test("a server that allows few streams has them all used, on one connection", async () => {
    const proxy = await proxyFor({ maxStreams: 5 });
    const cluster = await open(proxy.kubeconfig);
    await flush(cluster);
    const { until, release } = holding(proxy);
    const all = Promise.all(many(3 * 5, () => cluster.text("/version")));
    for (let round = 0; round < 3; round++) await until(5).then(() => release());
    await all;
    expect([proxy.connections, proxy.requests.length]).toEqual([1, 16]);
  });

  test("a 429 is waited out as long as it asks, and halves the requests at once", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig);
    const { held, until, release } = holding(proxy);
    const all = Promise.all(many(130, () => cluster.text("/version")));
    await until(64);
    const refusedAt = performance.now();
    release({ do: "answer", status: 429, headers: { "retry-after": "1" } });
    await until(1);
    expect(performance.now() - refusedAt).toBeGreaterThanOrEqual(1000);
    await until(32);
    await flush(cluster);
    expect(held).toHaveLength(32);
    proxy.decide = () => undefined;
    release();
    await all;
    expect(proxy.requests.filter(({ path }) => path === "/version")).toHaveLength(194);
  });

  test("an urgent request passes the queue", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig);
    proxy.decide = ({ path }) => (path === "/version" ? { do: "hang" } : undefined);
    void Promise.allSettled(many(200, () => cluster.text("/version")));
    expect(await cluster.get(configMap(namespace, "lock")[0], { urgent: true })).toBeUndefined();
  });

  test("watches never hold up requests, even past the stream limit", async () => {
    const proxy = await proxyFor({ maxStreams: 4 });
    const cluster = await open(proxy.kubeconfig);
    await cluster.version();
    const [at, body] = configMap(namespace, "watched");
    const selection = { fieldSelector: "metadata.name=watched", signal: new AbortController().signal };
    const seen = many(10, async () => {
      for await (const event of cluster.watch(at, selection))
        if (event.type === "changed") return event.object.metadata.name;
      return undefined;
    });
    await eventually(
      "the watches",
      () => proxy.requests.filter((request) => isWatch(request) && request.status).length >= 10,
    );
    await cluster.apply(at, body, AS_TEST);
    expect(await Promise.all(seen)).toEqual(many(10, () => "watched"));
  });
});

test("a list that expires between pages starts over, and at last asks for everything at once", async () => {
  const proxy = await proxyFor();
  const cluster = await open(proxy.kubeconfig);
  const place = { resource: CONFIG_MAPS, namespace };
  const whole = await cluster.list(place, { metadataOnly: true });
  const firstPage = JSON.stringify({ metadata: { continue: "next" }, items: [{ metadata: { name: "stale" } }] });
  proxy.decide = ({ query }) => {
    if (query.has("continue")) return { do: "answer", status: 410 };
    return query.has("limit") ? { do: "answer", status: 200, body: firstPage } : undefined;
  };
  expect(await cluster.list(place, { metadataOnly: true })).toEqual(whole);
});

test("a login page is never taken for an empty cluster", async () => {
  const proxy = await proxyFor();
  const cluster = await open(proxy.kubeconfig);
  const [at] = configMap(namespace, "any");
  for (const body of ["<html>Sign in</html>", "{}"]) {
    proxy.decide = () => ({ do: "answer", status: 200, body });
    for (const ask of [
      () => cluster.list(at),
      () => cluster.get(at),
      () => cluster.discovery(),
      () => cluster.version(),
    ]) {
      expect((await problemOf(ask)).message).toContain("not a Kubernetes API server's");
    }
  }
});

test("a gateway's 404 is never taken for an object that is gone", async () => {
  const proxy = await proxyFor();
  const cluster = await open(proxy.kubeconfig);
  const [at] = configMap(namespace, "any");
  proxy.decide = () => ({ do: "answer", status: 404, body: "404 page not found" });
  for (const asking of [() => cluster.get(at), () => cluster.delete(at, {}), () => cluster.list(at)]) {
    expect((await problemOf(asking)).code).toBe("server-error");
  }
});
