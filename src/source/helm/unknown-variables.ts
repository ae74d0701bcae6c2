/**
 * Finds out whether a chart uses a value that names an unknown variable. A template may hash it or cut it up, so no search
 * would do. The chart is rendered again with another value in its place.
 */
import { stringifyJson } from "../../object/json.ts";
import { pathsWhere, valueAt } from "../../object/path.ts";
import { LeadlineError, problemsOf } from "../../object/problem.ts";
import { renderOnce } from "./crds.ts";
import type { ChartOutput } from "./output.ts";
import type { TemplateInput } from "./template.ts";
import type { Values } from "./values.ts";

/** A template reads the unfilled text as true and as the number 0. One of these differs in each way. */
const STAND_INS = ["7", ""];
/** How often a difference must repeat. A random choice between two values does so only once in 4,096 plans. */
const REPEATS = 6;

export async function refuseUnknownVariables(input: TemplateInput, output: ChartOutput): Promise<void> {
  const { unknown } = input.values;
  if (unknown.length === 0) return;
  const fields = fieldsOf(output);

  /** The fields that only one of the first render and this one has. A chart that refuses the values shows nothing. */
  async function differencesWith(values: Values): Promise<Set<string>> {
    const other = await renderOnce({ ...input, values }).then(
      fieldsOf,
      (error: unknown) => (problemsOf(error), fields),
    );
    return new Set([...fields, ...other].filter((field) => fields.has(field) !== other.has(field)));
  }

  async function dependsOn(some: Values["unknown"], value: string): Promise<boolean> {
    const replaced = input.values.replacing(some.map((one) => ({ ...one, value })));
    let left = [...(await differencesWith(replaced))];
    for (let repeat = 0; repeat < REPEATS && left.length > 0; repeat++) {
      const [again, byChance] = await Promise.all([differencesWith(replaced), differencesWith(input.values)]);
      left = left.filter((field) => again.has(field) && !byChance.has(field));
    }
    return left.length > 0;
  }

  for (const value of STAND_INS) {
    if (!(await dependsOn(unknown, value))) continue;
    for (const one of unknown)
      if (unknown.length === 1 || (await dependsOn([one], value))) throw new LeadlineError(one.problems);
  }
}

/** Each field with its template and its value. */
function fieldsOf({ objects }: ChartOutput): Set<string> {
  return new Set(
    objects.flatMap(({ origin, manifest }) =>
      pathsWhere(manifest, (value) => typeof value !== "object").map((path) =>
        stringifyJson([origin.file, ...path, valueAt(manifest, path) ?? null]),
      ),
    ),
  );
}
