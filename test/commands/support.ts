import type { JsonObject } from "../../src/object/json.ts";
import type { Plan } from "../../src/plan/plan.ts";
import type { Result } from "../support/run.ts";

export function object(
  apiVersion: string,
  kind: string,
  name: string,
  rest: JsonObject = {},
  metadata: JsonObject = {},
) {
  return { apiVersion, kind, metadata: { name, ...metadata }, ...rest };
}

export function deployment(name: string, container: JsonObject = {}, app = name, metadata: JsonObject = {}) {
  const labels = { app };
  const template = { metadata: { labels }, spec: { containers: [{ name: "app", image: "shop:1", ...container }] } };
  return object(
    "apps/v1",
    "Deployment",
    name,
    { spec: { replicas: 2, selector: { matchLabels: labels }, template } },
    metadata,
  );
}

export const stream = (...objects: JsonObject[]): string =>
  objects.map((one) => `---\n${JSON.stringify(one)}\n`).join("");

/** The JSON that a command printed, given that it ended as expected. */
export function jsonOf<T = Plan>({ status, stdout, stderr }: Result, expected = 0): T {
  if (status !== expected) throw new Error(`It ended with ${status}, not ${expected}:\n${stderr}${stdout}`);
  return JSON.parse(stdout) as T;
}

/** Each object's action by `Kind/name`, with a `?` after an unverified one. */
export function actionsOf({ changes }: Plan): Record<string, string> {
  return Object.fromEntries(
    changes.map(({ kind, name, action, verified }) => [`${kind}/${name}`, action + (verified ? "" : "?")]),
  );
}
