import { LeadlineError, type Problem } from "../../object/problem.ts";
import { suggestion } from "../../object/suggest.ts";
import { type EveryOption, isRecord, SHAPES, type Shape } from "./shapes.ts";

export const IGNORED = Symbol("ignored");

/**
 * The options that only other operations take. Each is `IGNORED`, so that one object can serve them all, or has the
 * reason why ignoring it would mislead.
 */
export type Foreign<Options> = Record<Exclude<keyof EveryOption, keyof Options>, typeof IGNORED | string>;

/** A copy of the options that `operation` takes. It throws every fault in them at once. */
export function checked<Options>(operation: string, given: Options, foreign: Foreign<Options>): Options {
  const caller = `${operation}()`;
  if (!isRecord(given))
    throw new LeadlineError({ code: "invalid-option", message: `${caller} takes one object of options.` });

  const misleading = Object.entries(foreign).flatMap(([key, reason]) =>
    typeof reason === "string" && given[key] !== undefined
      ? { code: "unknown-option", message: `${caller} has no option "${key}". ${reason}` }
      : [],
  );
  const own = Object.keys(SHAPES).filter((key) => !Object.hasOwn(foreign, key));
  const problems = [...faultsIn(caller, given, SHAPES, own), ...misleading];
  if (problems.length > 0) throw new LeadlineError(problems);
  return Object.fromEntries(own.flatMap((key) => (given[key] === undefined ? [] : [[key, given[key]]]))) as Options;
}

function faultsIn(
  caller: string,
  given: Record<string, unknown>,
  shapes: Record<string, Shape>,
  offered: string[],
  prefix = "",
): Problem[] {
  const unknown = Object.keys(given)
    .filter((key) => !Object.hasOwn(shapes, key))
    .map((key) => {
      const advice = suggestion(key, offered) || ` It has ${offered.map((name) => prefix + name).join(", ")}.`;
      return { code: "unknown-option", message: `${caller} has no option ${JSON.stringify(prefix + key)}.${advice}` };
    });
  const invalid = Object.entries(shapes).flatMap(([key, shape]): Problem[] => {
    const value = given[key];
    if (value === undefined) return [];
    if (shape.keys && isRecord(value)) return faultsIn(caller, value, shape.keys, Object.keys(shape.keys), `${key}.`);
    if (shape.fits(value)) return [];
    const message = `The option "${prefix}${key}" of ${caller} must be ${shape.wanted}.${shape.advice?.(value) ?? ""}`;
    return [{ code: "invalid-option", message }];
  });
  return [...unknown, ...invalid];
}
