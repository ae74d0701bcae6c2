/**
 * Finds where a chart puts its secret values. A template may cut one up, hash it or encode it, so no search would do.
 * The chart is rendered again with other values in their place, and each field that then differs is secret.
 */
import { type Declared, placeOf } from "../../object/declaration.ts";
import { SECRET } from "../../object/field-change.ts";
import { entries, equal, isObject, type Json, own } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { formatPath, type Path, pathsWhere } from "../../object/path.ts";
import { LeadlineError, problemsOf } from "../../object/problem.ts";
import { withSecrets, withoutSecretTexts } from "../../object/secret-copies.ts";
import { type SecretSearch, searchFor } from "../../object/secret-search.ts";
import { renderOnce } from "./crds.ts";
import type { ChartOutput } from "./output.ts";
import { counterparts } from "./random.ts";
import type { TemplateInput } from "./template.ts";
import type { SecretValue } from "./values.ts";

/** The most renders to spend on finding the values that a chart insists on. */
const MOST_PROBES = 16;

/** A render with other values for `changed`. It has no output if the chart refuses them. */
interface Probe {
  changed: SecretValue[];
  output?: ChartOutput;
}

export async function markSecretValues(input: TemplateInput, output: ChartOutput): Promise<ChartOutput> {
  const probes = await runProbes(input);
  return probes.reduce(
    (marked, probe) => ({ objects: markObjects(marked.objects, probe), notes: maskNotes(marked.notes, probe) }),
    output,
  );
}

/** Switches turn whole parts of a chart off, and other values with them, so they get a render of their own. */
async function runProbes(input: TemplateInput): Promise<Probe[]> {
  const { secrets } = input.values;
  const waiting = [secrets.filter((one) => !isSwitch(one)), secrets.filter(isSwitch)].filter(
    ({ length }) => length > 0,
  );
  const probes: Probe[] = [];
  for (const [turn, changed] of waiting.entries()) {
    const values = input.values.replacing(changed.map((one) => ({ ...one, value: otherThan(one.value) })));
    const output =
      turn < MOST_PROBES
        ? await renderOnce({ ...input, values }).catch((error: unknown) => void problemsOf(error))
        : undefined;
    const half = changed.length >> 1;
    // A schema or a template may allow only certain values. Halving leaves just those to be searched for.
    if (!output && half > 0 && turn < MOST_PROBES) waiting.push(changed.slice(0, half), changed.slice(half));
    else probes.push({ changed, output });
  }
  return probes;
}

function isSwitch({ value }: SecretValue): boolean {
  return typeof value === "boolean";
}

/** A value of the same type, length and classes of character, of which every part differs. */
function otherThan(value: SecretValue["value"]): SecretValue["value"] {
  if (typeof value === "boolean") return !value;
  if (typeof value !== "string") return typeof value === "bigint" ? value / 2n : value + 1;
  const next = (character: string): string =>
    ({ z: "a", Z: "A", 9: "0" })[character] ?? String.fromCodePoint((character.codePointAt(0) ?? 0) + 1);
  const other = value.replace(/[\p{L}\d]/gu, next);
  return other === value ? "x".repeat(value.length) : other;
}

const textsOf = (secrets: SecretValue[]): string[] => secrets.map(({ value }) => String(value));

function markObjects(objects: Declared[], { changed, output }: Probe): Declared[] {
  const others = counterparts(objects, output?.objects ?? []);
  const holds = searchFor(textsOf(changed));
  const holdsOther = searchFor(changed.map(({ value }) => String(otherThan(value))));
  // A block that a switch turns on is no more secret than an object that it turns on.
  const isOfSwitches = changed.every(isSwitch);
  const searched = (value: Json, path: Path): Path[] =>
    pathsWhere(value, (leaf) => typeof leaf !== "object" && !isOfSwitches && holds(String(leaf)), path);

  return objects.map((declared, index) => {
    function differences(value: Json, other: Json | undefined, path: Path): Path[] {
      if (equal(value, other)) return [];
      if (other === undefined && isOfSwitches) return [];
      if (Array.isArray(value)) {
        const list = Array.isArray(other) ? other : [];
        return value.flatMap((item, at) => differences(item, entryLike(item, at, value, list), [...path, at]));
      }
      if (!isObject(value)) return value === null ? [] : [path];
      const [lost, gained] = [keysOnlyIn(value, other), keysOnlyIn(other, value)];
      if (lost.some(holds) && gained.some(holdsOther)) throw unmaskable(declared, `a key of ${formatPath(path)}`);
      return entries(value).flatMap(([key, child]) => differences(child, own(other, key), [...path, key]));
    }
    const other = others[index];
    if (other && !isOfSwitches) checkName(declared, other, holds, holdsOther);
    const paths = other ? differences(declared.manifest, other, []) : searched(declared.manifest, []);
    return paths.length > 0 ? withSecrets(declared, paths) : declared;
  });
}

/** The entry of the other list that stands for this one. */
function entryLike(item: Json, index: number, list: Json[], other: Json[]): Json | undefined {
  if (list.length === other.length) return other[index];
  const name = own(item, "name");
  return other.find((one) => equal(one, item) || (name !== undefined && own(one, "name") === name));
}

function keysOnlyIn(one: Json | undefined, other: Json | undefined): string[] {
  return entries(one).flatMap(([key]) => (own(other, key) === undefined ? key : []));
}

/** A name that ends in a short hash of a Secret, as charts make them, is let through. */
function checkName(declared: Declared, other: Manifest, holds: SecretSearch, holdsOther: SecretSearch): void {
  for (const field of ["name", "namespace"] as const) {
    const [ours = "", theirs = ""] = [declared.manifest.metadata[field], other.metadata[field]];
    if (ours !== theirs && holds(ours) && holdsOther(theirs)) throw unmaskable(declared, `the ${field}`);
  }
}

function unmaskable({ manifest, origin }: Declared, place: string): LeadlineError {
  const message = `The chart puts a secret value in ${place} of this ${manifest.kind}, where it could not be masked. Give that value in plain text, as in a values file that is not encrypted.`;
  return new LeadlineError({ code: "secret-in-name", message, source: placeOf(origin) });
}

function maskNotes(notes: string | undefined, { changed, output }: Probe): string | undefined {
  if (!notes || changed.every(isSwitch)) return notes;
  if (!output) return withoutSecretTexts(notes, textsOf(changed));
  const unaffected = new Set(output.notes?.match(/\S+/g));
  return notes.replace(/\S+/g, (word) => (unaffected.has(word) ? word : SECRET));
}
