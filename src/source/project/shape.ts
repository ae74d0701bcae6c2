/** What a project file may hold. `npm run generate:schema` writes schema/leadline.schema.json from it, for editors. */
import * as v from "valibot";
import { patch, source } from "../entry/shape.ts";
import { mapping, named, optional, text } from "./shape-parts.ts";

const healthCheck = mapping({
  apiVersion: v.pipe(text, v.description("The kind's group and version. The rule holds for every version.")),
  kind: text,
  inProgress: optional(text, "CEL that is true while the object must still be waited for. It is tried first."),
  failed: optional(text, "CEL that is true when the object has failed. It is tried second."),
  current: v.pipe(text, v.description("CEL that is true when the object is ready.")),
});

const settings = {
  stack: optional(text, "The stack's name."),
  namespace: optional(text, "The stack's namespace, and the default for objects that name none."),
  context: optional(text, "The kubeconfig context to use."),
  cluster: optional(text, "The identity of the only cluster that this may be deployed to."),
  sources: optional(v.array(source, "must be a list. Start each source with a dash."), "What the stack is made of."),
  healthCheckExprs: optional(
    v.array(healthCheck, "must be a list. Start each rule with a dash."),
    "When the objects of a kind are ready, in place of the built-in rules.",
  ),
};

const environment = mapping(settings);

export const projectShape = mapping({
  $schema: optional(text, "Where an editor finds this schema."),
  ...settings,
  environments: optional(
    named(v.nullable(environment), "must be a mapping of names to settings."),
    "Settings by name, chosen with --env. Each key that an environment gives replaces the one above.",
  ),
});

/** The parts that the JSON Schema states once and refers to. */
export const sharedShapes = { source, patch, healthCheck };

export type ProjectFile = v.InferOutput<typeof projectShape>;
export type HealthCheckEntry = v.InferOutput<typeof healthCheck>;
