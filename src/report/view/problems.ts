import { describe } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { groupBy } from "../../object/group.ts";
import { type Line, type Span, spaced } from "../line.ts";

export function problemLines(problems: Problem[], severity: "error" | "warning"): Line[] {
  return spaced(problemParagraphs(problems, severity));
}

/** Problems that say the same are said once, under all their places. */
export function problemParagraphs(problems: Problem[], severity: "error" | "warning"): Line[][] {
  const title: Span = { text: `${severity}: `, tone: severity === "error" ? "danger" : "warning", strong: true };
  const groups = groupBy(problems.map(withoutEcho), (problem) =>
    JSON.stringify([problem.code, problem.message, !placeOf(problem)]),
  );
  return [...groups.values()].map((group): Line[] => {
    const [first = "", ...rest] = group[0].message.trimEnd().split(/\r?\n/);
    const code: Span = { text: ` [${group[0].code}]`, tone: "quiet" };
    const places = [...new Set(group.map(placeOf))].filter(Boolean);
    if (places.length === 0) return [{ depth: 0, spans: [title, { text: first }, code] }, ...rest.map(quoted)];
    return [
      ...places.map((place) => ({ depth: 0, spans: [title, { text: place, strong: true }, code] })),
      { depth: 2, spans: [{ text: first }] },
      ...rest.map(quoted),
    ];
  });
}

/** A message stands alone in JSON. Under a heading that names its object and its field, each is said once. */
function withoutEcho(problem: Problem): Problem {
  const { code, object, field } = problem;
  const subject = object && `${describe(object)}: `;
  if (!subject || !problem.message.startsWith(subject)) return problem;
  const message = problem.message.slice(subject.length);
  if (!field) return { ...problem, message };

  const deed = ` set ${field}`;
  const at = code === "conflict" ? message.indexOf(deed) : -1;
  if (at > 0) {
    const who = message.slice(0, at).replace(/^Someone$/, "someone");
    return { ...problem, message: `It was set by ${who}${message.slice(at + deed.length)}` };
  }
  const startsWithField = message.startsWith(`${field} `) || message.startsWith(`${field}:`);
  return { ...problem, message, field: startsWithField ? undefined : field };
}

/** `web.yaml:12: Deployment shop/web, spec.replicas`, or as much of it as is known. */
function placeOf({ source, object, field }: Problem): string {
  return [source, [object && describe(object), field].filter(Boolean).join(", ")].filter(Boolean).join(": ");
}

/** A message's later lines may be a program's output. The bar keeps them from passing for the report's own. */
function quoted(text: string): Line {
  return { depth: 2, mark: { text: "│", tone: "quiet" }, spans: [{ text }] };
}
