/**
 * Follows a value that Flux takes from a Secret, from one app to the next. A parent may substitute it into a child's
 * manifest, or into a ConfigMap or a source that another app reads, and a tool may then copy it anywhere. So each object
 * carries the texts that it holds, and they are looked for again in whatever is rendered from it.
 */
import type { Declared } from "../object/declaration.ts";
import { entries, type Json } from "../object/json.ts";
import { pathsWhere } from "../object/path.ts";
import type { Problem } from "../object/problem.ts";
import {
  holdsSecretText,
  type SecretTexts,
  secretCopiesIn,
  withoutSecretTexts,
  withSecrets,
} from "../object/secret-copies.ts";
import { readDocuments } from "../source/documents.ts";

/** These turn up everywhere by chance, so they are masked only in the field that names their variable. */
const TOO_COMMON = /^(?:.{0,2}|true|false|null)$/i;

export function scalarsIn(value: Json): string[] {
  if (typeof value !== "object") return [String(value)];
  return (Array.isArray(value) ? value : entries(value).map(([, child]) => child)).flatMap(scalarsIn);
}

/** What to look for once a text has been put into YAML, where it may lose its quotes or become a list. */
export function textsOfSubstitution(text: string): string[] {
  const parsed = readDocuments(text, "").flatMap((document) => ("code" in document ? [] : scalarsIn(document.value)));
  return [...new Set([text, ...parsed])].filter((each) => !TOO_COMMON.test(each.trim()));
}

/** Marks the fields of the object that hold one of the texts, and has it carry those texts on. */
export function withSecretTexts(declared: Declared, texts: SecretTexts): Declared {
  if (texts.length === 0) return declared;
  const { manifest } = declared;
  const isSecretNumber = (value: Json): boolean =>
    (typeof value === "number" || typeof value === "bigint") && texts.includes(String(value));
  const paths = [...secretCopiesIn(manifest, texts), ...pathsWhere(manifest, isSecretNumber)];
  if (paths.length === 0 && !declared.secrets) return declared;
  const scalars = scalarsIn(manifest);
  const held = texts.filter((text) => holdsSecretText(scalars, [text]));
  return { ...withSecrets(declared, paths), secretTexts: [...new Set([...(declared.secretTexts ?? []), ...held])] };
}

export function scrubbed(problems: Problem[], texts: SecretTexts): Problem[] {
  return problems.map((problem) => {
    const masked = { ...problem };
    for (const key of ["message", "brief", "advice", "policy"] as const)
      if (problem[key]) masked[key] = withoutSecretTexts(problem[key], texts);
    return masked;
  });
}
