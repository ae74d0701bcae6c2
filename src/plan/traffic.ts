import { kindOf } from "../kinds/kinds.ts";
import type { Json } from "../object/json.ts";
import { hasLabels } from "../object/labels.ts";
import type { Manifest } from "../object/manifest.ts";
import { valueAt } from "../object/path.ts";
import type { Step } from "./draft.ts";

/** The labels of the pods that an object makes; nothing for one that makes none. */
export function podLabelsOf(object: Manifest | undefined): Json | undefined {
  const template = object && kindOf(object).podTemplate;
  return template && (valueAt(object, [...template, "metadata", "labels"]) ?? {});
}

export function selectorOf(object: Manifest | undefined): Json | undefined {
  return object && kindOf(object).routesTo?.(object);
}

/** Whether an object sends traffic to pods with these labels in its namespace. */
export function routes(object: Manifest | undefined, podLabels: Json | undefined): boolean {
  const selector = selectorOf(object);
  return selector !== undefined && podLabels !== undefined && hasLabels(podLabels, selector);
}

export function areNeighbours({ ref: a }: Step, { ref: b }: Step): boolean {
  return a.namespace === b.namespace && a.cluster === b.cluster;
}
