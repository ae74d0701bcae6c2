import { suggestion } from "../../object/suggest.ts";

/** What other tools call the same things. */
const SYNONYMS = new Map(
  Object.entries({
    name: "stack",
    ns: "namespace",
    env: "environments",
    envs: "environments",
    kubeContext: "context",
    needs: "dependsOn",
    releases: "stacks",
    installed: "enabled",
    vars: "variables",
    repository: "repo",
    releaseName: "release",
    valueFiles: "values",
    valuesFiles: "values",
  }),
);

/** The way out of a wrong name: the known one that was likely meant, or else all of them. */
export function oneOf(given: string, known: string[]): string {
  return suggestion(SYNONYMS.get(given) ?? given, known).trimStart() || `Use one of ${known.join(", ")}.`;
}
