import type { FieldChange } from "../object/field-change.ts";
import { draw } from "./draw.ts";
import { indented } from "./line.ts";
import type { Style } from "./style.ts";
import { fieldLines } from "./view/fields.ts";

/** Changed fields as a plan shows them, indented to stand under their object's name. Only `verbose: false` folds. */
export function renderFields(fields: FieldChange[], options: Style & { verbose?: boolean }): string {
  return draw(indented(fieldLines(fields, options.verbose === false ? "fields" : "nothing"), 2), options);
}
