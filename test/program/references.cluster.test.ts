import { describe, expect, test } from "vitest";
import { fromBase64, type Input, map, type StackScope, secret, text, toBase64 } from "../../src/index.ts";
import { dig } from "../../src/object/json.ts";
import { leadline } from "../support/cli.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { eventually } from "../support/run.ts";
import { freshStack, pending, refusal } from "./deploy.ts";
import { writeSecret } from "./server.ts";
import { configMap, program, project, service } from "./support.ts";

interface Shape {
  port?: number;
  headless?: boolean;
  tier?: string;
  mode?: string;
}

/** A Service, a ConfigMap that holds its address, and another that holds that one's. */
const chain =
  ({ port = 5432, headless = false, tier = "a", mode = "a" }: Shape = {}) =>
  (s: StackScope) => {
    const { spec } = s.add({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "db", labels: { tier } },
      spec: { ports: [{ port }], clusterIP: headless ? "None" : undefined },
    }).out;
    const app = s.add(configMap("app", { url: text`${spec.clusterIP}:${spec.ports[0].port}`, mode }));
    s.add(configMap("copy", { url: app.out.data.url }));
  };

describe("a reference", () => {
  test("is unknown where a dry run would invent it, and then holds the real value", async () => {
    const it = await freshStack();
    const first = await it.plan(chain());
    expect(pending(first)).toEqual({ "Service db": "create", "ConfigMap app": "create", "ConfigMap copy": "create" });
    expect(first.changes.find(({ name }) => name === "app")?.waitsFor?.join()).toContain("clusterIP");
    expect(JSON.stringify(first.changes)).not.toMatch(/\d+\.\d+\.\d+\.\d+:5432/);

    await it.apply(chain());
    const address = dig(await it.live("service/db"), "spec.clusterIP") as string;
    expect((await it.live("configmap/copy"))?.data).toEqual({ url: `${address}:5432` });
    expect(pending(await it.plan(chain()))).toEqual({});
  });

  test("into an object that is updated in place is known", async () => {
    const it = await freshStack();
    await it.apply(chain());
    expect(pending(await it.plan(chain({ tier: "b" })))).toEqual({ "Service db": "update" });
    const moved = await it.plan(chain({ port: 6432 }));
    expect(pending(moved)).toEqual({ "Service db": "update", "ConfigMap app": "update", "ConfigMap copy": "update" });
    expect(moved.changes.find(({ name }) => name === "copy")?.fields).toMatchObject([
      { path: "data.url", after: expect.stringMatching(/^[\d.]+:6432$/) },
    ]);
  });

  test("into a new object is known where the manifest or a default gives it", async () => {
    const it = await freshStack();
    await it.apply((s) => s.add(configMap("app", { port: "80/TCP" })));
    const planned = await it.plan((s) => {
      const port = s.add(service("db")).out.spec.ports[0];
      s.add(configMap("app", { port: text`${port.port}/${port.protocol}` }));
    });
    expect(pending(planned)).toEqual({ "Service db": "create" });
  });

  test("to a UID or a node port that is yet to be assigned defers its holder", async () => {
    const it = await freshStack();
    await it.apply((s) => ["uid", "port"].map((name) => s.add(configMap(name, { value: "old" }))));
    const planned = await it.plan((s) => {
      const db = s.add({ ...service("db"), spec: { type: "NodePort", ports: [{ port: 80 }] } });
      s.add(configMap("uid", { value: db.out.metadata.uid }));
      s.add(configMap("port", { value: text`${db.out.spec.ports[0].nodePort}` }));
    });
    expect(pending(planned)).toEqual({
      "Service db": "create",
      "ConfigMap uid": "deferred",
      "ConfigMap port": "deferred",
    });
  });

  test("to a field that is absent is a warning, and the apply that gives up on it names it", async () => {
    const it = await freshStack();
    const typo = (s: StackScope) =>
      s.add(configMap("b", { value: s.add(configMap("a", { host: "db" })).out.data.hots }));
    expect((await it.plan(typo)).warnings).toMatchObject([
      { code: "unfilled-reference", object: { name: "b" }, message: expect.stringMatching(/data.hots.*"host"/) },
    ]);
    expect(await refusal(it.apply(typo, { timeoutMs: 100 }))).toContain("data.hots");
    expect(await it.live("configmap/b")).toBeUndefined();
  });

  test("to a field that an untouched object lacks is a warning too", async () => {
    const it = await freshStack();
    await it.apply((s) => s.add(service("db")));
    const { warnings } = await it.plan((s) => s.output("port", s.add(service("db")).out.spec.ports[0].nodePort));
    expect(warnings).toMatchObject([{ code: "unfilled-reference" }]);
  });

  test("to an object that is absent is a warning, unless something is said to make it", async () => {
    const it = await freshStack();
    const { warnings } = await it.plan((s) => {
      const db = s.add(service("db"));
      const read = (name: string, after: (typeof db)[]) =>
        s.read({ apiVersion: "v1", kind: "Secret", metadata: { name } }, { after }).out.data.value;
      const { spec, status, metadata } = db.out;
      s.output("all", [
        read("stray", []),
        read("made", [db]),
        spec.clusterIP,
        status.loadBalancer.ingress[0].ip,
        metadata.uid,
      ]);
    });
    expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining("stray does not exist")]);
  });

  test.each([
    ["spec.clusterIp", 'has no spec.clusterIp. Did you mean "clusterIP"?'],
    ["status.loadbalancer.ingress", 'has no status.loadbalancer. Did you mean "loadBalancer"?'],
    ["spec.ports.length", "use map()"],
  ])("to %s, which its kind cannot have, is refused", async (path, words) => {
    const it = await freshStack();
    const body = (s: StackScope) =>
      s.output(
        "it",
        path.split(".").reduce<object>((out, key) => Reflect.get(out, key) as object, s.add(service("db")).out),
      );
    expect(await refusal(it.apply(body))).toContain(words);
    expect(await it.live("service/db")).toBeUndefined();
  });

  test("to a default that the server cannot show yet is no warning, and waits beside the others", async () => {
    const it = await freshStack();
    const { changes, warnings } = await it.plan((s) => {
      const spec = { type: "object", properties: { size: { type: "string", default: "small" } } };
      const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
      s.add({
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        metadata: { name: "sizes.unfilled.example.com" },
        spec: {
          group: "unfilled.example.com",
          scope: "Namespaced",
          names: { kind: "Size", plural: "sizes" },
          versions: [{ name: "v1", served: true, storage: true, schema }],
        },
      });
      const { out } = s.add({ apiVersion: "unfilled.example.com/v1", kind: "Size", metadata: { name: "a" }, spec: {} });
      s.add(configMap("app", { size: out.spec?.size, uid: out.metadata?.uid }));
    });
    expect(warnings).toEqual([]);
    expect(changes.at(-1)?.waitsFor).toEqual([expect.stringMatching(/^spec.size of .* and metadata.uid of /)]);
  });

  test("to one key of a Secret does not wait for the others", async () => {
    const it = await freshStack();
    const { changes } = await it.plan((s) => {
      const stringData = { password: "known", host: s.add(service("db")).out.spec.clusterIP };
      const { out } = s.add({
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "login" },
        data: { host: "b2xk" },
        stringData,
      });
      s.add(configMap("password", { value: out.data.password }));
      s.add(configMap("host", { value: out.data.host }));
      s.add(configMap("all", { value: map(out.data, JSON.stringify) }));
    });
    expect(changes.filter(({ waitsFor }) => waitsFor).map(({ name }) => name)).toEqual(["login", "host", "all"]);
  });

  test("in a cycle is refused with the path", async () => {
    const it = await freshStack();
    const folder = project({ "a.yaml": JSON.stringify(configMap("first")) });
    const planned = it.plan(async (s) => {
      const file = await s.include(folder);
      const second = s.add(configMap("second", { uid: file.get({}).out.metadata.uid }));
      const third = s.add(configMap("third"), { after: [second] });
      file.patch({ kind: "ConfigMap" }, (first) => {
        first.data = { uid: third.out.metadata.uid };
      });
    });
    const words = await refusal(planned);
    for (const word of ["cycle", "first", "second", "third"]) expect(words).toContain(word);
  });
});

describe("a deferred object", () => {
  test("shows its chain and what else changes, and is decided by the apply", async () => {
    const it = await freshStack();
    await it.apply(chain({ headless: true }));
    const allow = ["downtime" as const];
    const planned = await it.plan(chain({ mode: "b" }), { allow });
    expect(pending(planned)).toEqual({
      "Service db": "replace",
      "ConfigMap app": "deferred",
      "ConfigMap copy": "deferred",
    });
    const [app, copy] = ["app", "copy"].map((wanted) => planned.changes.find(({ name }) => name === wanted));
    expect(app?.fields).toContainEqual(expect.objectContaining({ path: "data.mode", before: "a", after: "b" }));
    expect(copy?.waitsFor?.join(" ")).toMatch(/app.*db/);

    await it.apply(chain({ mode: "b" }), { allow });
    const address = dig(await it.live("service/db"), "spec.clusterIP") as string;
    expect((await it.live("configmap/copy"))?.data).toEqual({ url: `${address}:5432` });
    expect(pending(await it.plan(chain({ mode: "b" })))).toEqual({});
  });

  test("whose unknown value is only a label holds up nothing else", async () => {
    const it = await freshStack();
    await writeSecret("made", { value: "a" }, it);
    const body = (isLate: boolean) => (s: StackScope) => {
      const tag = isLate ? s.add(configMap("late")).out.metadata.uid : "none";
      const db = s.add({ ...service("db"), metadata: { name: "db", labels: { tag } } });
      const made = s.read({ apiVersion: "v1", kind: "Secret", metadata: { name: "made" } }, { after: [db] });
      s.add(configMap("app", { host: db.out.spec.clusterIP, made: made.out.data.value }));
      s.add(configMap("tag", { tag: db.out.metadata.labels.tag }));
    };
    await it.apply(body(false));
    expect(pending(await it.plan(body(true)))).toEqual({
      "ConfigMap late": "create",
      "Service db": "deferred",
      "ConfigMap tag": "deferred",
    });
    await it.apply(body(true));
    expect(pending(await it.plan(body(true)))).toEqual({});
  });

  test("stops the apply if it turns out more harmful than was allowed", async () => {
    const it = await freshStack();
    const claim = (s: StackScope, storageClassName: Input<string>) =>
      s.add({
        apiVersion: "v1",
        kind: "PersistentVolumeClaim",
        metadata: { name: "data" },
        spec: { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
      });
    await it.apply((s) => claim(s, "slow"));
    const before = await it.live("persistentvolumeclaim/data");
    const next = (s: StackScope) => claim(s, s.add(configMap("new")).out.metadata.uid);
    expect(pending(await it.plan(next))).toEqual({
      "ConfigMap new": "create",
      "PersistentVolumeClaim data": "deferred",
    });
    expect(await refusal(it.apply(next))).toContain("data-loss");
    const after = await it.live("persistentvolumeclaim/data");
    expect([after?.metadata.uid, after?.metadata.deletionTimestamp]).toEqual([before?.metadata.uid, undefined]);
  });
});

test("apply waits for an object that something else makes, and never owns it", async () => {
  const it = await freshStack();
  const body = (s: StackScope) => {
    const request = s.add(configMap("request"));
    const answer = s.read({ apiVersion: "v1", kind: "Secret", metadata: { name: "answer" } }, { after: [request] });
    s.add(configMap("user", { value: fromBase64(answer.out.data.value) }));
  };
  const controller = eventually("the request", () => it.live("configmap/request")).then(() =>
    writeSecret("answer", { value: "granted" }, it),
  );
  await Promise.all([it.apply(body), controller]);
  expect((await it.live("configmap/user"))?.data).toEqual({ value: "granted" });
  await it.destroy();
  expect(await it.live("configmap/user")).toBeUndefined();
  expect(await it.live("secret/answer")).toBeDefined();
});

describe("a secret value", () => {
  const reversed = (value: string): string => Array.from(value).reverse().join("");
  const forms = (value: string): string[] => [value, btoa(value), reversed(value)];
  const expectMasked = (shown: unknown, ...values: string[]): void => {
    for (const form of values.flatMap(forms)) expect(JSON.stringify(shown)).not.toContain(form);
  };
  const flows = (token: string) => (s: StackScope) => {
    const password = fromBase64(
      s.read({ apiVersion: "v1", kind: "Secret", metadata: { name: "login" } }).out.data.password,
    );
    const first = s.add(configMap("first", { password: map(password, reversed), token: secret(token) }));
    s.add(configMap("second", { token: toBase64(first.out.data.token), all: map(first.out.data, JSON.stringify) }));
  };

  test("is masked wherever it flows, before and after a change", async () => {
    const it = await freshStack();
    await writeSecret("login", { password: "old-password" }, it);
    expectMasked([await it.plan(flows("old-token")), await it.apply(flows("old-token"))], "old-password", "old-token");
    expect((await it.live("configmap/first"))?.data).toEqual({ password: "drowssap-dlo", token: "old-token" });

    await writeSecret("login", { password: "new-password" }, it);
    const planned = await it.plan(flows("new-token"));
    expect(pending(planned)).toEqual({ "ConfigMap first": "update", "ConfigMap second": "update" });
    expectMasked(planned, "old-password", "old-token", "new-password", "new-token");
  });

  test("stays masked when it leaves the program", async () => {
    const it = await freshStack();
    await it.apply((s) => s.add(configMap("app", { a: secret("first-token"), b: secret("second-token") })));
    const planned = await it.plan((s) => s.add(configMap("app", { a: "plain" })));
    expect(pending(planned)).toEqual({ "ConfigMap app": "update" });
    expectMasked(planned, "first-token", "second-token");
  });

  test("is not quoted by the server's refusal", async () => {
    const it = await freshStack();
    const planned = it.plan((s) =>
      s.add({ ...configMap("app"), metadata: { name: "app", labels: { a: secret("no label!") } } }),
    );
    const words = await refusal(planned);
    expect(words).toContain("metadata.labels");
    expectMasked(words, "no label!");
  });
});

describe("the command", () => {
  test("keeps what a program prints out of --json, and shows outputs with secrets masked", async () => {
    const { kubeconfig, namespace, live } = await freshStack();
    const cwd = project({
      "stack.ts": `console.log("top");${program(`console.log("body"); setTimeout(() => process.stdout.write("timer\\n"));
        const db = s.add(${JSON.stringify(service("db"))});
        s.output("address", map(db.out.spec.clusterIP, (ip) => (console.log("mapping"), ip)));
        s.output("login", { token: secret("hunter2") });`)}`,
    });
    const run = (...args: string[]) => leadline([...args, "--namespace", namespace], { cwd, kubeconfig });
    const applied = await run("apply", "stack.ts", "--yes", "--json");
    expect(JSON.parse(applied.stdout)).toMatchObject({ stack: "test" });
    expect(applied.stderr.split("\n")).toEqual(expect.arrayContaining(["top", "body", "timer", "mapping"]));

    const [json, plain] = [await run("output", "--stack", "test", "--json"), await run("output", "--stack", "test")];
    const address = dig(await live("service/db"), "spec.clusterIP");
    expect(JSON.parse(json.stdout)).toMatchObject({ address, login: expect.anything() });
    expect(plain.stdout).toContain(address);
    expect(JSON.stringify([applied, json, plain])).not.toContain("hunter2");
  });

  test.each([
    ["null.a;", /stack.ts:3\b.*TypeError/s],
    [
      '[1].forEach(async () => s.output("a", await new Promise(process.nextTick) ?? 1));',
      /stack.ts:3\b.*output\(\) was called after/s,
    ],
    ["await new Promise(() => {});", /nothing will settle/],
  ])("reports %s with no stack trace", async (body, words) => {
    const { status, stderr } = await leadline(["plan", "stack.ts"], {
      cwd: project({ "stack.ts": program(body) }),
      kubeconfig: sharedKubeconfig(),
    });
    expect([status, stderr]).toEqual([1, expect.stringMatching(words)]);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});
