import { equal } from "../object/json.ts";
import { describe, type Manifest } from "../object/manifest.ts";
import { formatPath } from "../object/path.ts";
import { LeadlineError } from "../object/problem.ts";
import type { Decision } from "../plan/decide/subject.ts";
import { decide } from "../plan/decide.ts";
import type { DeclaredStep, Step } from "../plan/draft.ts";
import { aboutStep, explain, problemAbout } from "../plan/explain.ts";

export type Asked = NonNullable<DeclaredStep["asked"]>;

export function moved(step: Step, how: string): LeadlineError {
  return new LeadlineError(
    problemAbout(
      aboutStep(step),
      "changed-since-plan",
      `${describe(step.ref)} ${how} since the plan was made, and was left alone. Plan again.`,
    ),
  );
}

/**
 * Decides again for an object that was written to since the plan. Usually only its status was. The apply goes on only
 * if the write would still change nothing that the plan did not show.
 */
export async function reconsider(
  step: DeclaredStep,
  { subject, decision: planned }: Asked,
  live: Manifest | undefined,
): Promise<Decision> {
  if (!live || live.metadata.uid !== subject.live?.metadata.uid || live.metadata.deletionTimestamp)
    throw moved(step, "has been deleted");
  const decision = await decide({
    ...subject,
    live,
    deploy: subject.deploy && { ...subject.deploy, definition: undefined },
  });
  if (decision.refusal) throw new LeadlineError(explain(aboutStep(step), decision.refusal, "update", subject));

  const shown = new Map(planned.differences.map(({ path, before }) => [formatPath(path), before]));
  const conceded = new Set(planned.conflicts.map(({ path }) => formatPath(path)));
  const unplanned = [
    ...decision.differences.filter(
      ({ path, before }) => !shown.has(formatPath(path)) || !equal(before, shown.get(formatPath(path))),
    ),
    ...decision.conflicts.filter(({ path }) => !conceded.has(formatPath(path))),
  ];
  if (unplanned.length > 0)
    throw moved(
      step,
      `has been changed, at ${[...new Set(unplanned.map(({ path }) => formatPath(path)))].slice(0, 5).join(", ")},`,
    );
  if (decision.action === "replace" && planned.action !== "replace") throw moved(step, "has come to need a replace");
  return decision;
}
