/** What an Application's AppProject lets it write. A project that the repository does not declare is taken to allow all. */
import { dig, type Json, listAt, textAt } from "../../../object/json.ts";
import { describe, groupOf, type Manifest } from "../../../object/manifest.ts";
import { type Problem, withAdvice } from "../../../object/problem.ts";
import { problemWith, type Target } from "../destination/target.ts";
import { type Application, matchesWildcards } from "./settings.ts";

export function projectProblems(
  { manifest }: Application,
  targets: Target[],
  projects: readonly Manifest[],
): Problem[] {
  const name = textAt(manifest, "spec.project") ?? "default";
  // Each cluster may have its own project of that name.
  const candidates = projects.filter(({ metadata }) => metadata.name === name);
  return targets.flatMap((target) => {
    const reasons = candidates.map((project) => whyForbidden(project, target));
    if (reasons.length === 0 || !reasons.every(Boolean)) return [];
    const message = `AppProject ${name} does not permit ${describe(target.ref)}: ${reasons[0]}.`;
    return withAdvice(problemWith(target, "not-permitted", message), "Change the AppProject, or leave the object out.");
  });
}

function whyForbidden(project: Manifest, { ref }: Target): string | undefined {
  const names = (rule: Json): boolean =>
    matchesWildcards(textAt(rule, "group") ?? "", groupOf(ref.apiVersion)) &&
    matchesWildcards(textAt(rule, "kind") ?? "", ref.kind) &&
    matchesWildcards(textAt(rule, "name") || "*", ref.name);
  const scope = ref.namespace ? "namespace" : "cluster";
  const [allowed, denied] = [`${scope}ResourceWhitelist`, `${scope}ResourceBlacklist`];
  if (listAt(project, `spec.${denied}`).some(names)) return `its kind is in ${denied}`;
  const allowsAll = ref.namespace && !dig(project, `spec.${allowed}`);
  if (!allowsAll && !listAt(project, `spec.${allowed}`).some(names)) return `its kind is not in ${allowed}`;

  // Only the plain patterns are judged, so that a verdict is never a guess.
  const patterns = listAt(project, "spec.destinations").map((one) => textAt(one, "namespace") ?? "");
  const { namespace } = ref;
  const isPermitted =
    !namespace || patterns.some((pattern) => /[!?[{]/.test(pattern) || matchesWildcards(pattern, namespace));
  return isPermitted ? undefined : `namespace ${namespace} is not among its destinations`;
}
