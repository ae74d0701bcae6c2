import fc from "fast-check";
import { expect, test } from "vitest";
import { LeadlineError, stack as program, fromBase64, plan, text } from "../../src/index.ts";
import { PLAN_FORMATS, renderPlan } from "../../src/report/plan.ts";
import { leadline } from "../support/cli.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { configMap, deployment, newStack, secret } from "./stack.ts";

/** Each has a core that cannot turn up by chance, amid characters that the server and JSON escape. */
const planted = fc
  .tuple(fc.stringMatching(/^[g-z]{10}$/), fc.constantFrom("", "\n", '"', "\\", " é☃", "<&>", ": ", "\t"), fc.boolean())
  .map(([core, odd, first]) => ({ core, value: first ? odd + core : core + odd }));

const base64 = (value) => Buffer.from(value).toString("base64");
const withData = (data, more) => ({ ...secret("login"), data, ...more });

/** Each way for two values to meet the planner. It gives the manifests to deploy, and the options. */
const SITUATIONS = {
  "a change": async (s, a, b) => (
    await s.apply([secret("login", { key: a })]), [[secret("login", { key: b, other: a })]]
  ),
  "a replace": async (s, a, b) => (
    await s.apply([{ ...secret("login", { key: a }), immutable: true }]), [[secret("login", { key: b })]]
  ),
  "a delete": async (s, a) => (await s.apply([secret("login", { key: a })]), [[configMap("other")]]),
  "a conflict": async (s, a, b) => {
    await s.apply([secret("login", { key: a })]);
    await s.patch("secret/login", { stringData: { key: b } });
    return [[secret("login", { key: a })]];
  },
  "an adoption from kubectl apply": async (s, a, b) => {
    await s.kubectl(["apply", "-f", s.write([secret("login", { key: a, old: b })])]);
    return [[secret("login", { key: b })], { adopt: true }];
  },
  "an adoption from a tool that keeps an old copy": async (s, a, b) => {
    const annotations = { "kapp.k14s.io/original": JSON.stringify(secret("login", { key: b })) };
    await s.create([{ ...secret("login", { key: a }), metadata: { name: "login", annotations } }], "kapp");
    return [[secret("login", { key: a })], { adopt: true }];
  },
  "data that is not base64": (_, a) => [[withData({ key: `${a}!` })]],
  "a map for a value": (_, a, b) => [[secret("login", { key: { [b]: a } })]],
  "a list for the map": (_, a, b) => [[secret("login", [a, b])]],
  "text for the map": (_, a) => [[withData(a)]],
  "a misspelt field": (_, a) => [[{ ...secret("login"), stringdata: { key: a } }]],
  "a misspelt field of a live one": async (s, a, b) => (
    await s.apply([secret("login", { key: a })]), [[{ ...secret("login"), Data: { key: base64(b) } }]]
  ),
  "a value that its type refuses": (_, a) => [
    [{ ...secret("login", { ".dockerconfigjson": a }), type: "kubernetes.io/dockerconfigjson" }],
  ],
  "a bad key": (_, a) => [[secret("login", { "no spaces": a })]],
  "broken YAML": (_, a) => [`apiVersion: v1\nkind: Secret\nstringData: {key: ${JSON.stringify(a)} x: [\n`],
};

function expectHidden(said, ...values) {
  for (const { core, value } of values)
    for (const spelling of [core, base64(value)]) expect(said).not.toContain(spelling);
}

async function rendered(made) {
  return (
    await Promise.all(
      PLAN_FORMATS.map((format) => renderPlan(made, { format, verbose: true, color: false, width: Infinity })),
    )
  ).join("\n");
}

test.concurrent.each(Object.keys(SITUATIONS))("no value shows in %s", async (name) => {
  await fc.assert(
    fc.asyncProperty(planted, planted, async (a, b) => {
      const stack = await newStack();
      const [objects, options] = await SITUATIONS[name](stack, a.value, b.value);
      const said = [];
      const note = (item) => void said.push(JSON.stringify(item));
      const onPlan = async (made) => void said.push(await rendered(made));
      await stack.apply(objects, { ...options, onPlan, onProgress: note, onRequest: note }).catch((error) => {
        expect(error).toBeInstanceOf(LeadlineError);
        note([error.stack, error.problems]);
      });
      expect(said.join("")).toMatch(/login|stack\.yaml/);
      expectHidden(said.join("\n"), a, b);
    }),
    { seed: 7, numRuns: 3, endOnFailure: true },
  );
});

test("nor through the command, with its debug log", async () => {
  const [a, b] = fc.sample(planted, { seed: 8, numRuns: 2 });
  const stack = await newStack();
  const [objects] = await SITUATIONS["a conflict"](stack, a.value, b.value);
  const args = [
    "apply",
    stack.write(objects),
    "--stack",
    "test",
    "-n",
    stack.namespace,
    "--yes",
    "--debug",
    "--verbose",
  ];
  for (const [more, status] of [
    [[], 1],
    [["--force-conflicts"], 0],
  ]) {
    const result = await leadline([...args, ...more], { kubeconfig: sharedKubeconfig() });
    expect(result).toMatchObject({ status, stderr: expect.stringContaining("PATCH ") });
    expectHidden(result.stdout + result.stderr, a, b);
  }
});

test("nor where a derived value is added, moved, refused and removed", async () => {
  const [a, b] = fc.sample(planted, { seed: 9, numRuns: 2 });
  const stack = await newStack();
  const using = (value, container) =>
    program("test", (s) => {
      const password = fromBase64(s.add(secret("login", { key: value })).out.data.key);
      s.add(deployment("web", { container: container(text`--password=${password}`) }));
    });
  const steps = [
    using(a.value, (flag) => ({ args: [flag], env: [{ name: "P", value: flag }] })),
    using(b.value, (flag) => ({ args: ["first", flag], env: [{ name: "Q", value: flag }] })),
    using(b.value, (flag) => ({ imagePullPolicy: flag })),
    using(b.value, () => ({})),
  ];
  const refused = [];
  for (const source of steps) {
    const made = await plan({ sources: [source], namespace: stack.namespace, kubeconfig: sharedKubeconfig() });
    expectHidden(await rendered(made), a, b);
    refused.push(made.problems.length > 0);
    if (made.problems.length === 0) await stack.apply([], { sources: [source] });
  }
  expect(refused).toEqual([false, false, true, false]);
});

test("nor does a chart's checksum of a Secret, though that of a ConfigMap shows", async () => {
  const stack = await newStack();
  const declared = (secret, config) => [
    deployment("web", {
      podAnnotations: { "checksum/secret": secret.repeat(64), "checksum/config": config.repeat(64) },
    }),
  ];
  await stack.apply(declared("a", "b"));
  const { fields } = (await stack.plan(declared("c", "d"))).changes[0];
  expect(fields.map(({ after }) => after)).toEqual(["d".repeat(64), "(secret)"]);
});
