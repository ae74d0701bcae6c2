/** What each option may hold. The compiler holds these tables to the types, key by key. */
import { suggestion } from "../../object/suggest.ts";
import { CONSENTS, type Consent } from "../../plan/plan.ts";
import { isStack, type Stack } from "../../program/stack.ts";
import type { HelmOptions } from "../../source/options.ts";
import type { ApplyOptions, DestroyOptions, PlanOptions } from "../options.ts";

export type EveryOption = PlanOptions & ApplyOptions & DestroyOptions;

export interface Shape<T = unknown> {
  /** Completes "It must be". */
  wanted: string;
  fits(value: unknown): value is T;
  /** What more to say of a value that does not fit. It quotes nothing that could be a secret. */
  advice?(value: unknown): string;
  /** The shapes of an object's own keys. */
  keys?: Record<string, Shape>;
}

type Shapes<Options> = { [Key in keyof Options]-?: Shape<NonNullable<Options[Key]>> };

export function isRecord(value: unknown): value is Record<string, unknown> {
  // A Map, or a promise that was not awaited, has no keys and would pass for no options.
  return Object.prototype.toString.call(value) === "[object Object]";
}

const isText = (value: unknown): value is string => typeof value === "string" && value !== "";
const isConsent = (value: unknown): value is Consent => CONSENTS.some((consent) => consent === value);

function listOf<T>(wanted: string, fits: (entry: unknown) => entry is T): Shape<T[]> {
  return { wanted, fits: (value): value is T[] => Array.isArray(value) && Array.from(value).every(fits) };
}

const text: Shape<string> = { wanted: "a string that is not empty", fits: isText };
const texts = listOf("a list of strings that are not empty", isText);
const flag: Shape<boolean> = { wanted: "true or false", fits: (value) => typeof value === "boolean" };
const callback: Shape<() => never> = {
  wanted: "a function",
  fits: (value): value is () => never => typeof value === "function",
};

const HELM: Shapes<HelmOptions> = {
  values: listOf("a list of paths", isText),
  set: texts,
  setString: texts,
  version: text,
  repo: text,
  release: text,
};

export const SHAPES: Shapes<EveryOption> = {
  stack: text,
  namespace: text,
  kubeconfig: text,
  context: text,
  sandbox: flag,
  cwd: text,
  project: text,
  env: text,
  signal: { wanted: "an AbortSignal", fits: (value) => value instanceof AbortSignal },
  onRequest: callback,
  sources: listOf("a list of paths and stacks", (entry): entry is string | Stack => isText(entry) || isStack(entry)),
  helm: { wanted: "an object", fits: isRecord, keys: HELM },
  images: texts,
  allow: {
    ...listOf(`a list with any of ${CONSENTS.join(", ")}`, isConsent),
    advice: (value) =>
      suggestion([value].flat().find((word): word is string => isText(word) && !isConsent(word)) ?? "", CONSENTS),
  },
  adopt: flag,
  adoptFrom: texts,
  forceConflicts: flag,
  replace: texts,
  targets: {
    wanted: "a list of one or more KIND/NAME",
    // A filter that matched nothing must not come to mean everything.
    fits: (value): value is string[] => texts.fits(value) && value.length > 0,
    advice: (value) => (texts.fits(value) ? " To mean the whole stack, leave it out." : ""),
  },
  recheck: flag,
  createNamespace: flag,
  out: text,
  plan: text,
  wait: flag,
  timeoutMs: {
    wanted: "a number of milliseconds above 0",
    fits: (value): value is number => typeof value === "number" && value > 0,
  },
  rollbackOnFailure: flag,
  onPlan: callback,
  confirm: callback,
  onProgress: callback,
};
