/** Fills in the variables in a chart's values before it renders, since a template may compute on them. */
import { type Origin, placeOf } from "../../object/declaration.ts";
import { type Json, stringifyJson } from "../../object/json.ts";
import { type Path, pathsWhere, valueAt } from "../../object/path.ts";
import { LeadlineError, type Problem, problemsOf } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import type { HelmOptions, SourceOptions } from "../options.ts";
import { expand, type Filled, keepingUnknown, usesVariables, type Variables, withKnownValues } from "../variables.ts";

type Context = Pick<SourceOptions, "variables" | "knownOutputs">;

/** Helm applies these in this order. */
const SETTERS = ["setJson", "set", "setString"] as const;
type Setters = Record<(typeof SETTERS)[number], string[]>;

export interface ValuesDocument {
  value: Json;
  secrets: Path[];
  /** The values that use an unknown name, each with what is wrong if the chart turns out to use it. */
  unknown?: { path: Path; problems: Problem[] }[];
}

export type ValuesFiller = ReturnType<typeof valuesFiller>;

/** `outputs` gains each output that a value takes, whether it is known or not. */
export function valuesFiller({ variables, knownOutputs = [] }: Context) {
  const outputs: Filled["outputs"] = [];

  /**
   * A value that `mayBeUnused` is not written for this deploy alone, as the default of a subchart that is switched off.
   * An unknown name there is an error only if an object depends on it, which `refuseUnknownVariables` finds out.
   */
  function fill(value: Json, origin: Origin, mayBeUnused = false): ValuesDocument {
    if (!variables) return { value, secrets: [] };
    const filled = withKnownValues(
      value,
      mayBeUnused ? keepingUnknown(variables, value) : variables,
      knownOutputs,
      origin,
    );
    outputs.push(...filled.outputs);
    return {
      value: filled.value,
      secrets: filled.secrets,
      unknown: mayBeUnused ? unknownIn(value, variables, origin) : [],
    };
  }

  /** Nothing for a file that uses no variable, or has a mistake that Helm will name. */
  function fillFile(text: string, file: string, mayBeUnused = false) {
    if (!variables || !usesVariables(text)) return undefined;
    const documents = readDocuments(text, file);
    if (!documents.every((document) => "value" in document)) return undefined;
    return documents.map(({ value, lineOf }) => fill(value, { file, lineOf }, mayBeUnused));
  }

  /**
   * A pair that uses a variable moves to a flag that keeps the variable's type. One that holds a secret goes
   * to `secretTexts` instead, to be kept off Helm's command line.
   */
  function fillFlags({ set = [], setString = [], setJson = [] }: HelmOptions, origin: Origin) {
    const given: Setters = { setJson, set, setString };
    const secretTexts: { key: string; text: string }[] = [];
    const hasVariable = (pair: string): boolean => usesVariables(unescaped(pair));
    if (!variables || !Object.values(given).flat().some(hasVariable)) return { ...given, secretTexts };

    const pairs = SETTERS.flatMap((setter) =>
      given[setter]
        .flatMap((text) => (setter === "setJson" ? text : text.split(BETWEEN_PAIRS)))
        .map((pair) => ({ setter, pair, key: KEY.exec(pair)?.[0] })),
    );
    const flags: Setters = { setJson: [], set: [], setString: [] };
    for (const [index, { setter, pair, key }] of pairs.entries()) {
      // A pair that moves to another flag changes its precedence, so only the last one for a key may stay.
      const isOverridden = key && pairs.slice(index + 1).some((later) => later.key === key);
      // A text of `setJson` may hold further pairs, and loses to every later one anyway.
      if (isOverridden && (setter !== "setJson" || hasVariable(pair))) continue;
      if (!hasVariable(pair)) {
        flags[setter].push(pair);
        continue;
      }
      const written = key && valueOf(pair.slice(key.length + 1), setter === "setJson");
      const { value, secrets } = fill(written ?? null, origin);
      if (!key || written === undefined || (secrets.length > 0 && typeof value === "object")) throw tooComplex(origin);
      if (secrets.length > 0 && typeof value !== "object") secretTexts.push({ key, text: String(value) });
      // From JSON, Helm would take a whole number for a float, and print a large one with an exponent.
      else
        flags[typeof value === "bigint" || Number.isInteger(value) ? "set" : "setJson"].push(
          `${key}=${stringifyJson(value)}`,
        );
    }
    return { ...flags, secretTexts };
  }

  return { outputs, fill, fillFile, fillFlags };
}

function unknownIn(value: Json, variables: Variables, origin: Origin): ValuesDocument["unknown"] {
  return pathsWhere(value, (leaf) => typeof leaf === "string" && usesVariables(leaf)).flatMap((path) => {
    try {
      expand(valueAt(value, path) as string, variables, () => placeOf(origin, path));
      return [];
    } catch (error) {
      return { path, problems: problemsOf(error) };
    }
  });
}

/** A comma that the next key follows. Others are escaped, or within a list such as `a={1,2}`. */
const BETWEEN_PAIRS = /(?<!\\),(?=[^,={}]+=)/;
const KEY = /^(?:\\.|[^=\\])+(?==)/s;

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, "$1");
}

function valueOf(text: string, isJson: boolean): Json | undefined {
  if (!isJson) {
    const [, items] = /^\{(.*)\}$/s.exec(text) ?? [];
    return items === undefined ? unescaped(text) : items.split(/(?<!\\),/).map(unescaped);
  }
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

function tooComplex({ file }: Origin): LeadlineError {
  const message =
    "A value that is set for this chart uses a variable in a form that cannot be filled in, such as a secret within a list. Put that value in a values file.";
  return new LeadlineError({ code: "invalid-option", message, source: file });
}
