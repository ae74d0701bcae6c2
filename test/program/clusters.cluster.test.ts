import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { apply, destroy, fromBase64, plan, type StackScope, stack } from "../../src/index.ts";
import { dig } from "../../src/object/json.ts";
import { problemsOf } from "../../src/object/problem.ts";
import type { Sandbox } from "../../src/sandbox/start.ts";
import { leadline } from "../support/cli.ts";
import {
  kubeconfigWith,
  kubectl,
  limitedKubeconfig,
  privateSandbox,
  sharedKubeconfig,
  tryKubectl,
} from "../support/cluster.ts";
import { eventually } from "../support/run.ts";
import { freshStack, pending, refusal } from "./deploy.ts";
import { freshPlace, live, type Place, remove, setting, writeSecret } from "./server.ts";
import { configMap, project, ROOT } from "./support.ts";

// The stack's own cluster is the shared one.
let edge: Sandbox;
let other: Sandbox;
beforeAll(async () => {
  edge = await privateSandbox({ controllers: false });
  other = await privateSandbox({ controllers: false });
});
afterAll(() => Promise.all([edge?.stop(), other?.stop()]));

const read = (file: string): string => readFileSync(file, "utf8");
const identityOf = async ({ kubeconfig }: Sandbox) =>
  (await live("namespace/kube-system", { kubeconfig, namespace: "" }))?.metadata.uid;
const uidOf = async (place: Place) => (await live("configmap/hello", place))?.metadata.uid;

/** A stack whose Secret `access` leads to a cluster where it keeps the ConfigMap `hello`. */
async function twoClusters() {
  const it = await freshStack();
  const away = await freshPlace(edge.kubeconfig);
  const hello = { ...configMap("hello"), metadata: { name: "hello", namespace: away.namespace } };
  const body =
    (kubeconfig: string, { team = "a", trusted = false } = {}) =>
    (s: StackScope) => {
      const access = s.add({
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "access", labels: { team } },
        stringData: { kubeconfig },
      });
      s.cluster("edge", { kubeconfig: fromBase64(access.out.data.kubeconfig), trusted }).add(hello);
    };
  return { ...it, away, hello, body };
}

async function deployed() {
  const it = await twoClusters();
  await it.apply(it.body(read(edge.kubeconfig)));
  const uid = await uidOf(it.away);
  expect(uid).toBeDefined();
  return { ...it, uid };
}

/** Another loopback address for a sandbox, which can be taken down. */
async function relay({ server }: Sandbox, ownPort = 0): Promise<{ server: string; close: () => void }> {
  const { hostname, port } = new URL(server);
  const sockets: Socket[] = [];
  const listener = createServer((client) => {
    const upstream = connect(Number(port), hostname);
    for (const socket of [client, upstream]) sockets.push(socket.on("error", () => {}));
    client.pipe(upstream).pipe(client);
  }).listen(ownPort, "127.0.0.1");
  await once(listener, "listening");
  const close = (): void => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(close);
  return { server: `https://127.0.0.1:${(listener.address() as AddressInfo).port}`, close };
}

/** One kubeconfig with a context for each of several, of which the first is current. */
function merged(contexts: Record<string, string>): string {
  const each = (entry: (file: string, name: string) => object) =>
    Object.entries(contexts).map(([name, file]) => ({ name, ...entry(file, name) }));
  const authority = "certificate-authority-data";
  const config = {
    "current-context": Object.keys(contexts)[0],
    clusters: each((file) => ({ cluster: { server: setting(file, "server"), [authority]: setting(file, authority) } })),
    users: each((file) => ({ user: { token: setting(file, "token") } })),
    contexts: each((_, name) => ({ context: { cluster: name, user: name } })),
  };
  return join(project({ kubeconfig: JSON.stringify(config) }), "kubeconfig");
}

test("the design's example runs as written", async () => {
  const it = await freshStack();
  const cwd = project({ "stack.ts": read(join(ROOT, "test", "program", "fixtures", "design.ts")) });
  const run = (...args: string[]) =>
    leadline([...args, "--namespace", it.namespace], { cwd, kubeconfig: it.kubeconfig });
  const controller = eventually("the Service", () => it.live("service/db")).then(() =>
    writeSecret("edge-kubeconfig", { value: read(edge.kubeconfig) }, it),
  );
  const [applied] = await Promise.all([run("apply", "stack.ts", "--yes"), controller]);
  expect(applied).toMatchObject({ status: 0 });

  const address = dig(await it.live("service/db"), "spec.clusterIP") as string;
  const away = { kubeconfig: edge.kubeconfig, namespace: "default" };
  expect((await it.live("configmap/app"))?.data).toEqual({ url: `postgres://${address}:5432` });
  expect(await uidOf(away)).toBeDefined();
  expect(JSON.parse((await run("output", "--stack", "shop", "--json")).stdout)).toEqual({ database: address });
  expect(await run("plan", "stack.ts", "--detailed-exitcode")).toMatchObject({ status: 0 });
  expect(await run("destroy", "--stack", "shop", "--yes")).toMatchObject({ status: 0 });
  expect(await uidOf(away)).toBeUndefined();
});

describe("the same cluster", () => {
  test("with a label changed on its kubeconfig's object is one update, and nothing is deferred", async () => {
    const it = await deployed();
    const relabelled = it.body(read(edge.kubeconfig), { team: "b" });
    expect(pending(await it.plan(relabelled))).toEqual({ "Secret access": "update" });
    await it.apply(relabelled);
    expect(await uidOf(it.away)).toBe(it.uid);
  });

  test("at a new address, or for a user who cannot read kube-system, is no change", async () => {
    const it = await deployed();
    const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["*"] }];
    const limited = await limitedKubeconfig({ ...it.away, rules });
    const { server } = await relay(edge);
    const ways = [
      kubeconfigWith({ server }, edge.kubeconfig),
      limited,
      kubeconfigWith({ server }, limited),
      edge.kubeconfig,
    ];
    for (const way of ways) {
      expect(pending(await it.plan(it.body(read(way))))).toEqual({ "Secret access": "update" });
      await it.apply(it.body(read(way)));
    }
    expect(await uidOf(it.away)).toBe(it.uid);
  });

  test("under a new name in the program is no change", async () => {
    const it = await twoClusters();
    const as = (name: string) => (s: StackScope) =>
      s.cluster(name, { kubeconfig: read(edge.kubeconfig) }).add(it.hello);
    await it.apply(as("old"));
    const uid = await uidOf(it.away);
    expect(pending(await it.plan(as("new")))).toEqual({});
    await it.apply(as("new"));
    expect(await uidOf(it.away)).toBe(uid ?? "the first UID");
  });

  test("by two names does not lose an object that moves from one to the other", async () => {
    const it = await freshStack();
    const hello = { ...configMap("hello"), metadata: { name: "hello", namespace: it.namespace } };
    await it.apply((s) => s.add(hello));
    const uid = await uidOf(it);
    // Refusing the move is as good as making it.
    await it.apply((s) => s.cluster("self", { kubeconfig: read(it.kubeconfig) }).add(hello)).catch(problemsOf);
    expect(await uidOf(it)).toBe(uid ?? "the first UID");
  });

  test("by two names may not hold one object twice", async () => {
    const it = await twoClusters();
    const twice = (s: StackScope) =>
      ["one", "two"].map((name) => s.cluster(name, { kubeconfig: read(edge.kubeconfig) }).add(it.hello));
    expect(await refusal(it.apply(twice))).toMatch(/duplicate-object.*two is the same cluster as one/);
    expect(await uidOf(it.away)).toBeUndefined();
  });

  test("is destroyed by the program's way to it once the record's leads nowhere", async () => {
    const it = await twoClusters();
    const through = (name: string) => (s: StackScope) => {
      const access = s.read({ apiVersion: "v1", kind: "Secret", metadata: { name } });
      s.cluster("edge", { kubeconfig: fromBase64(access.out.data.value) }).add(it.hello);
    };
    for (const name of ["old", "new"]) await writeSecret(name, { value: read(edge.kubeconfig) }, it);
    await it.apply(through("old"));
    await remove("secret/old", it);
    expect(pending(await it.plan(through("old")))).toEqual({ "ConfigMap hello in edge": "deferred" });
    expect(await refusal(it.destroy())).toContain("with the program");
    await it.destroy({ sources: [stack("test", through("new"))] });
    expect(await uidOf(it.away)).toBeUndefined();
  });

  test("under a new context name is no change, and destroy follows the new name", async () => {
    const it = await twoClusters();
    const by = (context: string) => (s: StackScope) => s.cluster("edge", { context }).add(it.hello);
    const named = (context: string) => ({ kubeconfig: merged({ home: it.kubeconfig, [context]: edge.kubeconfig }) });
    await it.apply(by("old"), named("old"));
    const uid = await uidOf(it.away);
    expect(pending(await it.plan(by("new"), named("new")))).toEqual({});
    await it.apply(by("new"), named("new"));
    expect(await uidOf(it.away)).toBe(uid ?? "the first UID");
    await it.destroy(named("new"));
    expect(await uidOf(it.away)).toBeUndefined();
  });
});

test("an unknown kubeconfig defers its objects, and deletes none", async () => {
  const it = await deployed();
  const body = (objects: (typeof it.hello)[]) => (s: StackScope) => {
    const request = s.add(configMap("request"));
    const access = s.read({ apiVersion: "v1", kind: "Secret", metadata: { name: "rotated" } }, { after: [request] });
    const away = s.cluster("edge", { kubeconfig: fromBase64(access.out.data.value) });
    for (const object of objects) away.add(object);
  };
  const expected = { "ConfigMap request": "create", "Secret access": "delete", "ConfigMap hello in edge": "deferred" };
  expect(pending(await it.plan(body([it.hello])))).toEqual(expected);
  const emptied = await it.plan(body([]));
  expect(pending(emptied)).toEqual(expected);
  expect(emptied.changes.find(({ cluster }) => cluster)?.notes?.join()).toContain("no longer declared");

  const controller = eventually("the request", () => it.live("configmap/request")).then(() =>
    writeSecret("rotated", { value: read(edge.kubeconfig) }, it),
  );
  await Promise.all([it.apply(body([it.hello])), controller]);
  expect(await uidOf(it.away)).toBe(it.uid);
  expect(pending(await it.plan(body([it.hello])))).toEqual({});
});

test("a kubeconfig that arrives before its cluster answers is waited on", async () => {
  const it = await twoClusters();
  const { server, close } = await relay(edge);
  close();
  const body = (s: StackScope) => {
    const access = s.read(
      { apiVersion: "v1", kind: "Secret", metadata: { name: "early" } },
      { after: [s.add(configMap("request"))] },
    );
    s.cluster("edge", { kubeconfig: fromBase64(access.out.data.value) }).add(it.hello);
  };
  const events = [];
  const controller = async () => {
    await eventually("the request", () => it.live("configmap/request"));
    await writeSecret("early", { value: read(kubeconfigWith({ server }, edge.kubeconfig)) }, it);
    await eventually("the wait", async () => events.some(({ problem }) => problem?.code === "unreachable"));
    await relay(edge, Number(new URL(server).port));
  };
  await Promise.all([it.apply(body, { onProgress: (event) => events.push(event) }), controller()]);
  expect(await uidOf(it.away)).toBeDefined();
});

describe("another cluster under the same name", () => {
  test("is refused naming both, and with consent gets new objects while the old are only forgotten", async () => {
    const it = await deployed();
    const there = await freshPlace(other.kubeconfig, it.away.namespace);
    const moved = it.body(read(other.kubeconfig));
    const words = await refusal(it.apply(moved));
    for (const word of [await identityOf(edge), await identityOf(other), "--allow new-cluster"])
      expect(words).toContain(word);
    expect(await uidOf(there)).toBeUndefined();

    const { changes } = await it.plan(moved, { allow: ["new-cluster"] });
    expect(changes.flatMap(({ cluster, action }) => (cluster ? [action] : [])).sort()).toEqual(["create", "forget"]);
    await it.apply(moved, { allow: ["new-cluster"] });
    expect(await uidOf(there)).toBeDefined();
    expect(pending(await it.plan(moved))).toEqual({});
    await it.destroy();
    expect([await uidOf(there), await uidOf(it.away)]).toEqual([undefined, it.uid]);
  });

  test("stops an apply that learns of it only when the kubeconfig arrives", async () => {
    const it = await deployed();
    const there = await freshPlace(other.kubeconfig, it.away.namespace);
    const body = (s: StackScope) => {
      const access = s.read(
        { apiVersion: "v1", kind: "Secret", metadata: { name: "late" } },
        { after: [s.add(configMap("request"))] },
      );
      s.cluster("edge", { kubeconfig: fromBase64(access.out.data.value) }).add(it.hello);
    };
    const controller = eventually("the request", () => it.live("configmap/request")).then(() =>
      writeSecret("late", { value: read(other.kubeconfig) }, it),
    );
    const [words] = await Promise.all([refusal(it.apply(body)), controller]);
    expect(words).toContain("new-cluster");
    expect([await uidOf(there), await uidOf(it.away)]).toEqual([undefined, it.uid]);
  });

  test("is refused by destroy too", async () => {
    const it = await twoClusters();
    const leadingTo = ({ kubeconfig }: Sandbox) => ({ kubeconfig: merged({ home: it.kubeconfig, edge: kubeconfig }) });
    await it.apply((s) => s.cluster("edge", { context: "edge" }).add(it.hello), leadingTo(edge));
    expect(await refusal(it.destroy(leadingTo(other)))).toContain(await identityOf(edge));
    await it.destroy(leadingTo(edge));
    expect(await uidOf(it.away)).toBeUndefined();
  });
});

test("an unreachable cluster is an error for plan and destroy, and nothing is lost", async () => {
  const it = await twoClusters();
  const { server, close } = await relay(edge);
  const body = it.body(read(kubeconfigWith({ server }, edge.kubeconfig)));
  await it.apply(body);
  close();
  for (const words of await Promise.all([refusal(it.plan(body)), refusal(it.destroy())])) {
    expect(words).toMatch(/unreachable.*edge/s);
  }
  expect(pending(await it.plan(it.body(read(edge.kubeconfig))))).toEqual({ "Secret access": "update" });
});

test("a cluster may leave the program only once it holds nothing", async () => {
  const it = await twoClusters();
  const kubeconfig = merged({ home: it.kubeconfig, edge: edge.kubeconfig });
  const local = (s: StackScope) => s.add(configMap("local"));
  await it.apply((s) => [local(s), s.cluster("edge", { context: "edge" }).add(it.hello)], { kubeconfig });
  expect(await refusal(it.apply(local, { kubeconfig }))).toContain("edge");
  expect(await uidOf(it.away)).toBeDefined();

  await it.apply((s) => [local(s), s.cluster("edge", { context: "edge" })], { kubeconfig });
  expect(await uidOf(it.away)).toBeUndefined();
  expect(pending(await it.plan(local))).toEqual({});
});

test("a kubeconfig from an object runs a plugin or reads a file only if the program trusts it", async () => {
  const it = await twoClusters();
  const token = setting(edge.kubeconfig, "token");
  const apiVersion = "client.authentication.k8s.io/v1";
  const folder = project({
    token,
    "plugin.cjs": `require("node:fs").writeFileSync(__dirname + "/ran", "");
      console.log(${JSON.stringify(JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token } }))});`,
  });
  const exec = { apiVersion, command: process.execPath, args: [join(folder, "plugin.cjs")], interactiveMode: "Never" };
  const [withPlugin = "", withFile = ""] = [
    `exec: ${JSON.stringify(exec)}`,
    `tokenFile: ${JSON.stringify(join(folder, "token"))}`,
  ].map((user) => read(edge.kubeconfig).replace(/token: .*/, user));
  for (const kubeconfig of [withPlugin, withFile])
    expect(await refusal(it.apply(it.body(kubeconfig)))).toContain("trusted");
  expect(existsSync(join(folder, "ran"))).toBe(false);

  for (const kubeconfig of [withFile, withPlugin]) await it.apply(it.body(kubeconfig, { trusted: true }));
  expect([existsSync(join(folder, "ran")), await uidOf(it.away)]).toEqual([true, expect.any(String)]);
  await it.destroy();
  expect(await uidOf(it.away)).toBeUndefined();
});

test("destroy needs no program for a cluster that is reached through another, and goes farthest first", async () => {
  const it = await freshStack();
  const near = await freshPlace(edge.kubeconfig);
  const far = await freshPlace(other.kubeconfig);
  const access = (namespace: string, to: Place) =>
    ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "access", namespace },
      stringData: { value: read(to.kubeconfig) },
    }) as const;
  const body = (s: StackScope) => {
    const first = s.cluster("near", { kubeconfig: fromBase64(s.add(access(it.namespace, near)).out.data.value) });
    const second = s.cluster("far", { kubeconfig: fromBase64(first.add(access(near.namespace, far)).out.data.value) });
    const hello = second.add({ ...configMap("hello"), metadata: { name: "hello", namespace: far.namespace } });
    s.add(configMap("directory", { uid: hello.out.metadata.uid }));
  };
  await it.apply(body);
  expect((await it.live("configmap/directory"))?.data).toEqual({ uid: await uidOf(far) });
  expect(pending(await it.plan(body))).toEqual({});

  const deleted: (string | undefined)[] = [];
  await it.destroy({
    onProgress: (event) => "object" in event && event.object.kind === "Secret" && deleted.push(event.object.cluster),
  });
  expect([...new Set(deleted)]).toEqual(["near", undefined]);
  expect([await uidOf(far), await live("secret/access", near), await it.live("secret/access")]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test("the example of a management and a workload cluster deploys, changes one label, and is destroyed", async () => {
  // The workload cluster is the shared one here, since deleting a Namespace takes a controller.
  const management = await freshPlace(other.kubeconfig);
  const workload = { kubeconfig: sharedKubeconfig(), namespace: "shop" };
  await kubectl(["apply", "-f", join(ROOT, "test", "program", "fixtures", "cluster-api.yaml")], management);
  const listing = () => tryKubectl(["get", "clusters.cluster.x-k8s.io"], management);
  await eventually("the kind to be served", async () => (await listing()).status === 0);
  const example = join(ROOT, "examples", "two-clusters", "stack.ts");
  expect(pending(await plan({ ...management, sources: [example] }))).toEqual({
    "Cluster edge": "create",
    "ConfigMap directory": "create",
    "Namespace shop in edge": "deferred",
    "Service web in edge": "deferred",
  });

  const controller = eventually("the Cluster", () => live("cluster/edge", management)).then(() =>
    writeSecret("edge-kubeconfig", { value: read(workload.kubeconfig) }, management),
  );
  await Promise.all([apply({ ...management, sources: [example] }), controller]);
  const web = await live("service/web", workload);
  expect((await live("configmap/directory", management))?.data).toEqual({ edge: dig(web, "spec.clusterIP") });

  const sources = [join(project({ "stack.ts": read(example).replace('team: "shop"', 'team: "web"') }), "stack.ts")];
  expect(pending(await plan({ ...management, sources }))).toEqual({ "Cluster edge": "update" });
  await apply({ ...management, sources });
  expect((await live("service/web", workload))?.metadata.uid).toBe(web?.metadata.uid);

  await destroy({ ...management, stack: "fleet" });
  expect([await live("service/web", workload), await live("cluster/edge", management)]).toEqual([undefined, undefined]);
});
