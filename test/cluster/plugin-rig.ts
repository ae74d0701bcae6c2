import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../support/run.ts";

export const V1 = "client.authentication.k8s.io/v1";

/** A kubeconfig's `exec` entry whose answer the test sets, and whose runs it can read. */
export function testPlugin(status: object, entry: object = {}) {
  const state = scratchFolder();
  const answer = (next: object) => writeFileSync(join(state, "status"), JSON.stringify(next));
  answer(status);
  writeFileSync(join(state, "runs"), "");
  const exec = {
    apiVersion: `${V1}beta1`,
    command: process.execPath,
    args: [join(import.meta.dirname, "fixtures", "plugin.mjs"), "--region", "a b"],
    env: [{ name: "STATE", value: state }],
    ...entry,
  };
  const runs = (): unknown[] =>
    readFileSync(join(state, "runs"), "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line): unknown => JSON.parse(line));
  return { exec, answer, runs };
}
