import maxSatisfying from "semver/ranges/max-satisfying.js";

export function isExactVersion(version: string): boolean {
  return /^v?\d+\.\d+\.\d+(?:[-+][\w.+-]*)?$/.test(version);
}

/** Whether a revision is a range of tags, such as `1.2.*` or `>=1.0.0`, and no name. */
export function isVersionRange(revision: string): boolean {
  return /^[<>=~^!]|^\*$|^v?\d+(?:\.\d+)?\.[*x](?:\.[*x])?$|^v?\d\S* /.test(revision);
}

/** The newest of the versions in a range as Helm writes one, where a comma means "and". */
export function newestIn(versions: string[], range: string): string | undefined {
  if (versions.includes(range)) return range;
  return maxSatisfying(versions, range.replaceAll(",", " ") || "*") ?? undefined;
}
