import { LAST_APPLIED } from "../../object/content.ts";
import type { Declared } from "../../object/declaration.ts";
import { UNKNOWN } from "../../object/field-change.ts";
import type { Manifest } from "../../object/manifest.ts";
import { valueAt, withValue } from "../../object/path.ts";
import { mask, type Secrets } from "../../object/secrets.ts";
import { offline } from "./offline.ts";

export function withSecretsMasked(declared: Declared): Declared {
  const { manifest, secrets } = offline(declared);
  return { ...declared, manifest: masked(manifest, secrets) };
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
