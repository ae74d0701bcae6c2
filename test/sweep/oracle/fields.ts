/** Holds a plan's fields to what happened: each one is true, and together they are all that changed. */
import type { FieldChange } from "../../../src/index.ts";
import { canonical, entries, equal, isObject, type Json, own } from "../../../src/object/json.ts";
import { RESTATED } from "./exemptions.ts";

/** A field of the plan, with the steps of its path that are still to be followed. */
type Claim = FieldChange & { steps: string[] };
type Value = Json | undefined;

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const STEPS = new RegExp(String.raw`\[(?:${QUOTED}|[^\]"])*\]|[^.[]+`, "g");
const PAIRS = new RegExp(String.raw`[[,]([^=,]*)=(${QUOTED}|[^,\]]*)`, "g");

export function untrueFields(fields: FieldChange[], before: Json, after: Json): string[] {
  const claims = fields.map((field) => ({ ...field, steps: field.path.match(STEPS) ?? [] }));
  return check(claims, before, after, "");
}

function check(claims: Claim[], before: Value, after: Value, path: string): string[] {
  const told = `${path} went from ${canonical(before)} to ${canonical(after)}`;
  const [here, ...more] = claims.filter(({ steps }) => steps.length === 0);
  if (here) {
    const change = before === undefined ? "add" : after === undefined ? "remove" : "change";
    const isTrue = shows(here.before, before) && shows(here.after, after) && here.change === change;
    const isReal = !equal(before, after) || here.unknown !== undefined;
    return isTrue && isReal && more.length === 0 ? [] : [`${told}, but the plan said ${JSON.stringify(here)}`];
  }
  if (claims.length === 0 && (equal(before, after) || RESTATED.test(path))) return [];
  const sides = [before, after].filter((side) => side !== undefined);
  const isExplained = sides.length === 2 || claims.length > 0 || sides.some((side) => entries(side).length > 0);
  if (isExplained && sides.every(Array.isArray))
    return checkList(claims, (before ?? []) as Json[], (after ?? []) as Json[], path);
  if (!isExplained || !sides.every(isObject)) return [`${told}, which the plan did not say`];

  const keyOf = ({ steps: [step = ""] }: Claim): string => (step.startsWith('["') ? unquoted(step.slice(1, -1)) : step);
  const keys = new Set([...sides.flatMap((side) => Object.keys(side)), ...claims.map(keyOf)]);
  return [...keys].flatMap((key) => {
    const inner = claims.filter((claim) => keyOf(claim) === key).map(descend);
    return check(inner, own(before, key), own(after, key), `${path}/${key}`);
  });
}

/** With the added, removed and moved entries set aside, the rest must pair up in order. */
function checkList(claims: Claim[], before: Json[], after: Json[], path: string): string[] {
  const indexIn = (list: Json[], { steps: [step = ""] }: Claim): number =>
    /^\[\d+\]$/.test(step) ? Number(step.slice(1, -1)) : list.findIndex((entry) => isNamed(entry, step));
  const whole = (change: string) => claims.filter((claim) => claim.steps.length === 1 && claim.change === change);
  const [added, removed, moved] = [whole("add"), whole("remove"), whole("move")];
  const left = new Set([...removed.map((claim) => indexIn(before, claim)), ...moved.map(({ from }) => from)]);
  const stayed = [...before.keys()].filter((index) => !left.has(index));

  const faults = after.flatMap((entry, to) => {
    const about = claims.filter((claim) => !removed.includes(claim) && indexIn(after, claim) === to);
    const move = about.find((claim) => moved.includes(claim) && claim.to === to);
    const from = about.some((claim) => added.includes(claim)) ? undefined : (move?.from ?? stayed.shift());
    const inner = about.filter((claim) => claim !== move).map(descend);
    return check(inner, before[from ?? -1], entry, `${path}/${to}`);
  });
  const lost = claims.filter((claim) => !removed.includes(claim) && after[indexIn(after, claim)] === undefined);
  return [
    ...faults,
    ...removed.flatMap((claim) => check([descend(claim)], before[indexIn(before, claim)], undefined, path)),
    ...stayed.flatMap((index) => check([], before[index], undefined, `${path}/${index}`)),
    ...lost.map((claim) => `the plan named ${claim.path}, which does not exist`),
  ];
}

function descend(claim: Claim): Claim {
  return { ...claim, steps: claim.steps.slice(1) };
}

function unquoted(word: string): string {
  return word.startsWith('"') ? (JSON.parse(word) as string) : word;
}

function isNamed(entry: Json, step: string): boolean {
  return [...step.matchAll(PAIRS)].every(([, key, word = ""]) => {
    const value = key ? (own(entry, key) ?? "") : entry;
    return (typeof value === "string" ? value : canonical(value)) === unquoted(word);
  });
}

/** Whether a value of the plan stands for the real one. One that it calls secret or unknown stands for any. */
function shows(shown: Value, real: Value): boolean {
  if (shown === "(secret)" || shown === "(unknown)") return real !== undefined;
  if (Array.isArray(shown) && Array.isArray(real))
    return shown.length === real.length && shown.every((entry, index) => shows(entry, real[index]));
  if (!isObject(shown) || !isObject(real)) return shown === real;
  return Object.keys({ ...shown, ...real }).every((key) => shows(shown[key], real[key]));
}
