import { stringifyJson } from "../object/json.ts";
import type { Plan, ProjectPlan } from "../plan/plan.ts";
import { printableJson } from "./printable.ts";
import type { Style } from "./style.ts";

export const PLAN_FORMATS = ["terminal", "json", "markdown", "html"] as const;
export type PlanFormat = (typeof PLAN_FORMATS)[number];

export interface RenderOptions extends Style {
  format: PlanFormat;
  /** Show what is otherwise folded. */
  verbose: boolean;
}

/** The whole plan, problems and warnings included, ending in a newline. */
export async function renderPlan(plan: Plan | ProjectPlan, options: RenderOptions): Promise<string> {
  switch (options.format) {
    case "json":
      return `${printableJson(stringifyJson(plan, 2))}\n`;
    case "terminal":
      if ("stacks" in plan) return (await import("./project.ts")).renderProjectTerminal(plan, options);
      return (await import("./terminal.ts")).renderTerminal(plan, options);
    case "markdown":
      return (await import("./markdown/comment.ts")).renderMarkdown(plan, options.verbose);
    case "html":
      return (await import("./html/page.ts")).renderHtml(plan, options.verbose);
  }
}
