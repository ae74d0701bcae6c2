import { count, number } from "../../object/words.ts";
import { hasChanges, mergedPlan, type Plan, type ProjectPlan } from "../../plan/plan.ts";
import type { Line, Span } from "../line.ts";
import { rehearsalLines, summary } from "./summary.ts";

export function isWorthShowing(plan: Plan): boolean {
  const { problems, warnings, changes } = plan;
  return hasChanges(plan) || problems.length + warnings.length > 0 || changes.some(({ notes }) => notes?.length);
}

/** One line for each stack: where it is, and `spans`, which are by default the summary of its plan. */
export function stackLines(rows: { plan: Plan; spans?: Span[] }[]): Line[] {
  const contexts = new Set(rows.map(({ plan }) => plan.cluster.context));
  const labelOf = ({ stack, namespace, cluster }: Plan): string =>
    `${stack} in ${namespace}${contexts.size > 1 ? ` of ${cluster.context}` : ""}`;
  const width = Math.max(...rows.map(({ plan }) => labelOf(plan).length));
  return rows.map(({ plan, spans = summary(plan, { hasHint: false }) }) => ({
    depth: 0,
    label: labelOf(plan).padEnd(width + 2),
    spans,
  }));
}

/** How the stacks were planned, where it was not by the cluster alone. A stack that needed no copy names no version. */
export function projectRehearsalLines({ stacks }: ProjectPlan): Line[] {
  const { rehearsal } = stacks.find((plan) => plan.rehearsal?.version) ?? stacks[0] ?? {};
  return rehearsal ? rehearsalLines(rehearsal) : [];
}

/** `Changes to 2 of 5 stacks in cluster prod: 1 to update, verified by the API server. 41 unchanged.` */
export function projectSummary(project: ProjectPlan): Span[] {
  const { stacks } = project;
  const changing = stacks.filter(hasChanges).length;
  const all = count(stacks.length, "stack");
  const contexts = [...new Set(stacks.map(({ cluster }) => cluster.context))];
  const where = `in ${contexts.length > 1 ? "clusters" : "cluster"} ${contexts.join(", ")}`;
  const text = changing > 0 ? `Changes to ${number(changing)} of ${all} ${where}: ` : `${all} ${where}: `;
  return [{ text, strong: true }, ...summary(mergedPlan(project))];
}
