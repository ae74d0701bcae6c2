import { rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import type { ProgressEvent } from "../../src/apply/progress.ts";
import { withValue } from "../../src/object/path.ts";
import { chartYaml, folderWith } from "../source/support.ts";
import { leadline } from "../support/cli.ts";
import { freshNamespace, kubectl, sharedKubeconfig, uniqueName } from "../support/cluster.ts";
import type { Result } from "../support/run.ts";
import { tool } from "../support/tools.ts";
import { actionsOf, jsonOf, object, stream } from "./support.ts";

const group = `${uniqueName()}.example.com`;

function hook(name: string, events: string, weight: number, policy?: string) {
  const annotations = {
    "helm.sh/hook": events,
    "helm.sh/hook-weight": String(weight),
    "helm.sh/hook-delete-policy": policy,
  };
  const spec = { restartPolicy: "Never", containers: [{ name: "app", image: "shop:1" }] };
  return name.endsWith("-job")
    ? object("batch/v1", "Job", name, { spec: { template: { spec } } }, { annotations })
    : object("v1", "ConfigMap", name, {}, { annotations });
}

function definition(...fields: string[]): string {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: "string" }]));
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  const spec = { group, scope: "Namespaced", names: { kind: "Gadget", plural: "gadgets" }, versions };
  return stream(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", `gadgets.${group}`, { spec }));
}

const chart = folderWith({
  "Chart.yaml": chartYaml("shop"),
  "values.yaml": "gadget: { size: small }\n",
  "crds/gadget.yaml": definition("size"),
  "templates/hooks.yaml": stream(
    hook("a-second-job", "pre-install,pre-upgrade", 10, "hook-succeeded"),
    hook("z-first", "pre-install,pre-upgrade", -1),
    hook("installed", "post-install", 0),
    hook("upgraded", "post-upgrade", 0, "hook-succeeded"),
    hook("leaving-job", "pre-delete", 0, "hook-succeeded"),
    hook("left", "post-delete", 0, "hook-succeeded"),
    hook("tested", "test", 0),
  ),
  "templates/kept.yaml": stream(
    object("v1", "ConfigMap", "kept", {}, { annotations: { "helm.sh/resource-policy": "keep" } }),
  ),
  "templates/gadget.yaml": `apiVersion: ${group}/v1\nkind: Gadget\nmetadata: { name: one }\nspec: {{ toJson .Values.gadget }}\n`,
  "templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata: { name: login }
data:
  {{- $live := lookup "v1" "Secret" .Release.Namespace "login" }}
  stable: {{ if $live }}{{ $live.data.stable }}{{ else }}{{ randAlphaNum 12 | b64enc }}{{ end }}
  password: {{ .Values.password | default (randAlphaNum 12) | b64enc }}
`,
});

let namespace: string;
let env: NodeJS.ProcessEnv;
beforeAll(async () => {
  namespace = await freshNamespace();
  env = { PATH: `${dirname(await tool("helm"))}${delimiter}${process.env.PATH}` };
});

const cli = (...args: string[]) =>
  leadline([...args, "--stack", "shop", "-n", namespace, "--json"], { kubeconfig: sharedKubeconfig(), env });
const pinned = (...args: string[]) => cli(...args, chart, "--set", "password=hunter2");
const get = (what: string, path: string) => kubectl(["get", what, "-o", `jsonpath=${path}`], { namespace });
const present = async () =>
  (await get("configmaps,jobs", "{.items[*].metadata.name}"))
    .split(" ")
    .filter((name) => name !== "kube-root-ca.crt" && !name.startsWith("leadline."));
const hooksOf = (result: Result) => jsonOf(result).hooks?.map(({ event, name }) => `${event} ${name}`);

/** The names of what was written, in order, with each run of the stack's own objects as one `*`. */
function writes(result: Result): string {
  const own = new Set(jsonOf(result).changes.map(({ name }) => name));
  const events = result.stderr
    .split("\n")
    .flatMap((line) => (line.startsWith("{") ? [JSON.parse(line) as ProgressEvent] : []));
  const names = events.flatMap((event) =>
    event.type === "written" && event.object.kind !== "CustomResourceDefinition" ? [event.object.name] : [],
  );
  return names
    .map((name) => (own.has(name) ? "*" : name))
    .join(" ")
    .replace(/\*( \*)+/g, "*");
}

test("an install runs its hooks in order around the objects and their CRD, and no test hook", async () => {
  const result = await pinned("apply", "--yes");
  expect(hooksOf(result)).toEqual(["pre-install z-first", "pre-install a-second-job", "post-install installed"]);
  expect(writes(result)).toBe("z-first a-second-job * installed");
  expect(await present()).toEqual(["installed", "kept", "z-first"]);
  expect(await get(`gadgets.${group}/one`, "{.spec.size}")).toBe("small");
});

test("with nothing else to change no hook runs, and lookup keeps a generated value", async () => {
  const result = await pinned("apply", "--yes");
  expect(new Set(Object.values(actionsOf(jsonOf(result))))).toEqual(new Set(["unchanged"]));
  expect([hooksOf(result), writes(result)]).toEqual([undefined, ""]);
});

test("a random value is named, with the way to pin it", async () => {
  const { changes } = jsonOf(await cli("plan", chart));
  expect(changes.flatMap(({ notes = [] }) => notes)).toEqual([
    expect.stringMatching(/^data\.password is random.* value password/),
  ]);
});

test("an upgrade changes the CRD, runs the upgrade hooks, and makes a lasting hook anew", async () => {
  writeFileSync(join(chart, "crds/gadget.yaml"), definition("size", "colour"));
  const uid = await get("configmap/z-first", "{.metadata.uid}");
  const result = await pinned("apply", "--yes", "--set", "gadget.colour=red");
  expect(hooksOf(result)).toEqual(["pre-upgrade z-first", "pre-upgrade a-second-job", "post-upgrade upgraded"]);
  expect(writes(result)).toBe("z-first a-second-job * upgraded");
  expect(await get(`gadgets.${group}/one`, "{.spec.colour}")).toBe("red");
  expect(await get("configmap/z-first", "{.metadata.uid}")).not.toBe(uid);
  expect(await present()).toEqual(["installed", "kept", "z-first"]);
});

test.each([
  ["hook-failed", []],
  ["hook-succeeded", ["failing-job"]],
])("a failed hook stops the upgrade, and is then treated by its policy %s", async (policy, left) => {
  const annotations = ["spec", "template", "metadata", "annotations"];
  const failing = withValue(hook("failing-job", "pre-upgrade", 0, policy), annotations, {
    "sandbox.leadline/status": "failed",
  });
  writeFileSync(join(chart, "templates/failing.yaml"), stream(withValue(failing, ["spec", "backoffLimit"], 0)));
  const { problems } = jsonOf(await pinned("apply", "--yes", "--set", "gadget.colour=blue"), 1);
  expect(problems[0]?.object?.name).toBe("failing-job");
  expect(await get(`gadgets.${group}/one`, "{.spec.colour}")).toBe("red");
  expect(await present()).toEqual(["installed", "kept", "z-first", ...left]);
});

test("a hook that holds data is made anew only with consent, and a protected one never", async () => {
  const annotations = { "helm.sh/hook": "pre-upgrade" };
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const claim = object("v1", "PersistentVolumeClaim", "data", { spec }, { annotations });
  const guarded = object(
    "v1",
    "Secret",
    "guarded",
    {},
    { annotations: { ...annotations, "leadline/protect": "true" } },
  );
  await kubectl(["create", "--validate=false", "-f", "-"], { namespace, stdin: stream(claim, guarded) });
  writeFileSync(join(chart, "templates/lasting.yaml"), stream(claim, guarded));
  const codes = async (...flags: string[]) =>
    jsonOf(await pinned("plan", ...flags), 1)
      .problems.map(({ code }) => code)
      .sort();
  expect(await codes()).toEqual(["hook-loses-data", "protected"]);
  expect(await codes("--allow", "data-loss")).toEqual(["protected"]);
  rmSync(join(chart, "templates/lasting.yaml"));
});

test("a destroy runs the delete hooks, and leaves only what is to be kept", async () => {
  const result = await cli("destroy", "--yes");
  expect(hooksOf(result)).toEqual(["pre-delete leaving-job", "post-delete left"]);
  expect(writes(result)).toMatch(/^leaving-job (\* )?left$/);
  expect(actionsOf(jsonOf(result))).toMatchObject({ "ConfigMap/kept": "forget", "Gadget/one": "delete" });
  expect(await present()).toEqual(["kept"]);
});
