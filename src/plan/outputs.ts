import { type Output, placeOf } from "../object/declaration.ts";
import { type Problem, problemsOf } from "../object/problem.ts";
import type { Value } from "./draft.ts";
import type { Planning } from "./planning.ts";
import { evaluate } from "./values.ts";

/** Works out a program's outputs, as far as they are known. One that fails refuses the plan. */
export async function planOutputs(
  planning: Planning,
  outputs: Output[],
): Promise<{ values: Map<string, Value>; problems: Problem[] }> {
  const values = new Map<string, Value>();
  const problems: Problem[] = [];
  for (const { name, value, origin } of outputs) {
    try {
      values.set(name, await evaluate(value, planning.resolve));
    } catch (error) {
      problems.push(...problemsOf(error).map((problem) => ({ source: placeOf(origin), ...problem })));
    }
  }
  return { values, problems };
}
