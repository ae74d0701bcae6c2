import { kindOf } from "../kinds/kinds.ts";
import { LAST_APPLIED } from "../object/content.ts";
import type { Declared, Expression } from "../object/declaration.ts";
import { UNKNOWN } from "../object/field-change.ts";
import type { Json } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { overlaps, type Path, valueAt, withValue } from "../object/path.ts";
import { mask, type Secrets, secretsOf } from "../object/secrets.ts";
import { declare } from "./declaration.ts";
import type { SourceChoices, StackOptions } from "./options.ts";
import { settingOf } from "./setting.ts";

export interface RenderOptions
  extends Pick<StackOptions, "stack" | "namespace" | "cwd" | "project" | "env" | "signal">,
    SourceChoices {
  showSecrets?: boolean;
}

/** What the sources declare, with no cluster. A value that only a cluster could give is `(unknown)`. */
export async function render(options: RenderOptions): Promise<Declared[]> {
  const setting = await settingOf({ sources: [], ...options });
  const { objects } = await declare(setting, options, {
    namespace: options.namespace ?? setting.project?.namespace ?? "default",
    release: options.stack ?? setting.project?.stack ?? setting.program?.name ?? "release-name",
  });
  return objects.map((declared) => {
    const { manifest, secrets } = offline(declared);
    return { ...declared, manifest: options.showSecrets ? manifest : masked(manifest, secrets) };
  });
}

/** A manifest with the references filled in that the sources alone settle, and what is secret in it. */
export function offline({ manifest: written, inputs = [] }: Declared): { manifest: Manifest; secrets: Secrets } {
  const values = inputs.map(({ path, value }) => ({ path, known: settled(value, []) }));
  const manifest = values.reduce(
    (rest, { path, known }) => withValue(rest, path, known ? known.value : UNKNOWN),
    written,
  );
  const derived = values.filter(({ known }) => known?.secret).map(({ path }) => path);
  return { manifest, secrets: secretsOf(kindOf(manifest).secrets ?? [], derived, [manifest]) };
}

type Known = { value: Json; secret: boolean };

function settled(expression: Expression, trail: Expression[]): Known | undefined {
  if (trail.includes(expression)) return undefined;
  const values = expression.sources.map(({ from, path }) =>
    "read" in from ? undefined : declaredAt(from, path, [...trail, expression]),
  );
  const known = values.filter((value) => value !== undefined);
  if (known.length < values.length) return undefined;
  const secret = expression.secret === true || known.some(({ secret }) => secret);
  return { value: expression.compute(known.map(({ value }) => value)), secret };
}

/** Only a single value counts: the server may add defaults to anything larger. */
function declaredAt({ manifest, inputs = [] }: Declared, path: Path, trail: Expression[]): Known | undefined {
  const isSecret = (kindOf(manifest).secrets ?? []).some((field) => overlaps(path, [field]));
  const input = inputs.find((input) => overlaps(input.path, path));
  const known = input
    ? input.path.length === path.length && settled(input.value, trail)
    : { value: valueAt(manifest, path) ?? null, secret: false };
  return known && typeof known.value !== "object" ? { ...known, secret: known.secret || isSecret } : undefined;
}

function masked(manifest: Manifest, known: Secrets): Manifest {
  // An exported Secret has a copy of itself there, perhaps with older values.
  const copy = known.paths.length > 0 ? [["metadata", "annotations", LAST_APPLIED]] : [];
  const secrets = { ...known, paths: [...known.paths, ...copy] };
  return [...secrets.paths, ["metadata", "annotations"]].reduce((rest, path) => {
    const value = valueAt(rest, path);
    return value === undefined || value === UNKNOWN ? rest : withValue(rest, path, mask(value, path, secrets));
  }, manifest);
}
