/** One stack's outputs as another's inputs. */
import { type Origin, type OutputName, placeOf } from "../../object/declaration.ts";
import type { Json } from "../../object/json.ts";
import type { Problem } from "../../object/problem.ts";
import { suggestion } from "../../object/suggest.ts";
import type { ExecutablePlan } from "../../plan/planner.ts";
import type { StackRecord } from "../../state/record.ts";

/** A stack's outputs by name. One that is not known yet has no value. */
export type Outputs = ReadonlyMap<string, { value: Json; secret: boolean } | undefined>;

export function plannedOutputs({ outputs }: ExecutablePlan): Outputs {
  return new Map([...outputs].map(([name, value]) => [name, value.known ? value : undefined]));
}

export function recordedOutputs({ outputs }: StackRecord): Outputs {
  return new Map(outputs.map(({ name, value, secret }) => [name, { value, secret }]));
}

/** `outputs` are those of the stack that is named, unless it is no dependency. */
export function whyUnusable(
  { stack, name, origin }: OutputName & { origin: Origin },
  found: { outputs: Outputs; isPlanned: boolean } | undefined,
): Problem | undefined {
  const source = placeOf(origin);
  if (!found) {
    const message = `This takes an output of the stack ${stack}, which this stack does not depend on. Add ${stack} to its dependsOn.`;
    return { code: "missing-dependency", message, source };
  }
  if (found.outputs.has(name)) return undefined;
  const way = found.isPlanned
    ? " Publish it with s.output in that stack's program."
    : " Apply that stack first, and let it wait until it is ready.";
  const message = `The stack ${stack} has no output ${JSON.stringify(name)}.${suggestion(name, found.outputs.keys()) || way}`;
  return { code: "unknown-output", message, source };
}
