import { entries, type Json, listAt, own, textAt } from "./json.ts";

/** Whether labels hold every pair of a plain selector, such as a Service's. */
export function hasLabels(labels: Json | undefined, wanted: Json | undefined): boolean {
  return entries(wanted).every(([key, value]) => own(labels, key) === value);
}

/** Whether a label selector, with `matchLabels` and `matchExpressions`, selects these labels. */
export function selects(selector: Json | undefined, labels: Json | undefined): boolean {
  const holds = (expression: Json): boolean => {
    const value = own(labels, textAt(expression, "key") ?? "");
    const operator = textAt(expression, "operator");
    if (operator === "Exists" || operator === "DoesNotExist") return (value !== undefined) === (operator === "Exists");
    return (value !== undefined && listAt(expression, "values").includes(value)) === (operator === "In");
  };
  return hasLabels(labels, own(selector, "matchLabels")) && listAt(selector, "matchExpressions").every(holds);
}
