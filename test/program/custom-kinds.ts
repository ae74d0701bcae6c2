import { join } from "node:path";
import { ROOT } from "./support.ts";

export const CRDS = join(ROOT, "test", "program", "fixtures", "crds.yaml");

const add = (spec: string, version = "v1"): string =>
  `s.add({ apiVersion: "9-lives.example.com/${version}", kind: "Input", metadata: { name: "a" }, spec: ${spec} })`;

/** A program for the kinds in `CRDS`, and the errors that their types must find in it. */
export const PROGRAM = `import { map, stack } from "leadline";
export default stack("a", (s) => {
  const it = ${add('{ size: 1, port: "http", "max-age": null, extra: { a: [1] }, routes: [{ weights: { a: 1 } }], template: { apiVersion: "v1", kind: "Pod" } }')};
  ${add("{ size: map(it.out.status.host, (host) => host.length) }")};
  ${add("{ anything: 1 }", "v2alpha1")};
  ${add("{ size: 1, routes: [{ wieghts: {} }] }")};
  ${add('{ size: "1" }')};
  s.add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, immutable: 1 });
});`;

export const ERRORS = [
  "stack.ts(6): Object literal may only specify known properties, and 'wieghts' does not exist in type 'Input<Input2SpecRoutes>'.",
  "stack.ts(7): Type 'string' is not assignable to type 'Input<number>'.",
  "stack.ts(8): Type 'number' is not assignable to type 'Input<boolean> | undefined'.",
];
