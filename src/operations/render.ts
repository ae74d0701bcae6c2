import { LAST_APPLIED } from "../object/content.ts";
import type { Declared } from "../object/declaration.ts";
import { UNKNOWN } from "../object/field-change.ts";
import type { Manifest } from "../object/manifest.ts";
import { valueAt, withValue } from "../object/path.ts";
import { withSecretCopies } from "../object/secret-copies.ts";
import { mask, type Secrets } from "../object/secrets.ts";
import { declare } from "./declaration.ts";
import type { SourceSelection, StackOptions } from "./options.ts";
import { offline } from "./render/offline.ts";
import { resolveConfig, type ResolvedConfig } from "./config.ts";

export interface RenderOptions
  extends Pick<StackOptions, "stack" | "namespace" | "cwd" | "project" | "env" | "signal">,
    SourceSelection {
  showSecrets?: boolean;
}

/** What the sources declare, with no cluster. A value that only a cluster could give is `(unknown)`. */
export async function render(options: RenderOptions): Promise<Declared[]> {
  return renderFrom(await resolveConfig({ sources: [], ...options }), options);
}

export async function renderFrom(setting: ResolvedConfig, options: RenderOptions): Promise<Declared[]> {
  const { objects } = await declare(setting, options, {
    namespace: options.namespace ?? setting.project?.namespace ?? "default",
    release: options.stack ?? setting.project?.stack ?? setting.program?.name ?? "release-name",
  });
  return withSecretCopies(objects).map((declared) => {
    const { manifest, secrets } = offline(declared);
    return { ...declared, manifest: options.showSecrets ? manifest : masked(manifest, secrets) };
  });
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
