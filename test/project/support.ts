import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "../../src/object/json.ts";
import { isPending, type Plan, type ProjectPlan } from "../../src/plan/plan.ts";
import { actionsOf, object, stream } from "../commands/support.ts";
import { leadline } from "../support/cli.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { scratchFolder } from "../support/run.ts";

/** What `apply --json` and `destroy --json` print. */
export type Applied = Omit<ProjectPlan, "stacks"> & { stacks: (Plan & { status: string; reason?: string })[] };

export const configMap = (name: string, data: JsonObject = {}, metadata: JsonObject = {}) =>
  object("v1", "ConfigMap", name, { data }, metadata);

/** The CRD of a Widget in this group, and a way to make one. */
export function widgets(group: string, fields: JsonObject = { size: { type: "integer" } }) {
  const schema = { type: "object", properties: { spec: { type: "object", properties: fields } } };
  const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: schema } }];
  const spec = { group, scope: "Namespaced", names: { kind: "Widget", plural: "widgets" }, versions };
  return {
    crd: object("apiextensions.k8s.io/v1", "CustomResourceDefinition", `widgets.${group}`, { spec }),
    widget: (name: string, wanted: JsonObject = { size: 1 }) => object(`${group}/v1`, "Widget", name, { spec: wanted }),
  };
}

/** A program whose output `host` is an address that the server assigns. */
export const DATABASE = `import { secret, stack } from "leadline";
export default stack("db", (s) => {
  const db = s.add({ apiVersion: "v1", kind: "Service", metadata: { name: "db" }, spec: { ports: [{ port: 5432 }] } });
  s.output("host", db.out.spec.clusterIP);
  s.output("token", secret("hunter2-of-the-db"));
});`;

/** A stack as in a project file, with its `objects` or its `program` in place of sources. */
export type StackSpec = { objects?: JsonObject[]; program?: string } & Record<string, unknown>;

export function projectFolder(env?: NodeJS.ProcessEnv) {
  const cwd = scratchFolder();
  return {
    cwd,
    write(stacks: Record<string, StackSpec>, top: JsonObject = {}): void {
      const entries = Object.entries(stacks).map(([name, { objects = [], program, ...rest }]) => {
        const file = program ? `${name}.ts` : `${name}.yaml`;
        writeFileSync(join(cwd, file), program ?? stream(...objects));
        return [name, { sources: [file], ...rest }];
      });
      writeFileSync(
        join(cwd, "leadline.yaml"),
        JSON.stringify({ ...top, stacks: Object.fromEntries(entries) }, null, 2),
      );
    },
    cli: (...args: string[]) => leadline(args, { cwd, env, kubeconfig: sharedKubeconfig() }),
  };
}

/** What each stack does, in order, as `stack: Kind/name action`. A `?` follows what is unverified. */
export function pendingIn({ stacks }: ProjectPlan): string[] {
  return stacks.flatMap((plan) =>
    Object.entries(actionsOf({ ...plan, changes: plan.changes.filter(isPending) })).map(
      ([name, action]) => `${plan.stack}: ${name} ${action}`,
    ),
  );
}

export const problemsIn = ({ stacks, problems }: ProjectPlan) => [
  ...stacks.flatMap((one) => one.problems),
  ...problems,
];

export const statusesOf = ({ stacks }: Applied): string[] => stacks.map(({ stack, status }) => `${stack} ${status}`);
