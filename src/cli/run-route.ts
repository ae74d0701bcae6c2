import type { ApplyResult } from "../operations/options.ts";
import type { Route } from "../operations/project/route.ts";
import type { StackOutcome } from "../operations/project/run-stacks.ts";
import { type ApplyFlags, runApply } from "./run-apply.ts";
import { failAsJson } from "./show.ts";

/** Runs an apply or a destroy, of one stack or of several. */
export async function runRoute(flags: ApplyFlags, routing: Promise<Route<ApplyResult, StackOutcome[]>>): Promise<void> {
  const route = await routing.catch(failAsJson(flags));
  if ("one" in route) await runApply(flags, route.one);
  else await (await import("./run-project.ts")).runProject(flags, route.several);
}
