import { resourceAsDenied } from "../../cluster/status.ts";
import { groupBy } from "../../object/group.ts";
import { describe } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { count, number } from "../../object/words.ts";
import { foldLine, type Line, type Span, spaced, textLine } from "../line.ts";

type Severity = "error" | "warning";

interface Cause {
  message: string;
  group: [Problem, ...Problem[]];
}

/** This many problems that differ only in their object are told as one. */
const FEWEST_ALIKE = 3;
/** Up to this many places get a heading each. More are listed under one heading. */
const MOST_HEADINGS = 3;
const MOST_PLACES = 10;

export function problemLines(problems: Problem[], severity: Severity, verbose: boolean): Line[] {
  return spaced(problemParagraphs(problems, severity, verbose));
}

/** Problems with one cause are said once, under all their places. */
export function problemParagraphs(problems: Problem[], severity: Severity, verbose: boolean): Line[][] {
  const title: Span = { text: `${severity}: `, tone: severity === "error" ? "danger" : "warning", strong: true };
  const paragraphOf = ({ message, group }: Cause): Line[] => {
    const [first = "", ...rest] = message.trimEnd().split(/\r?\n/);
    const code: Span = { text: ` [${group[0].code}]`, tone: "quiet" };
    const heading = (text: string): Line => ({ depth: 0, spans: [title, { text, strong: true }, code] });
    const places = [...new Set(group.map(placeOf))].filter(Boolean);
    if (places.length === 0) return [{ depth: 0, spans: [title, { text: first }, code] }, ...rest.map(quoted)];
    const body = [textLine(2, first), ...rest.map(quoted)];
    if (places.length <= MOST_HEADINGS) return [...places.map(heading), ...body];
    const noun = group.every(({ object, field }) => object && !field) ? "object" : "place";
    const shown = verbose || places.length <= MOST_PLACES + 1 ? places : places.slice(0, MOST_PLACES);
    return [
      heading(count(places.length, noun)),
      ...shown.map((place) => textLine(2, place, "quiet")),
      ...(shown === places ? [] : [foldLine(2, `and ${number(places.length - shown.length)} more`)]),
      ...body,
    ];
  };
  const byWayOut = groupBy(byCause(problems), (cause) => {
    const wayOut = wayOutOf(cause);
    return wayOut ? `${cause.group[0].code} ${wayOut}` : cause;
  });
  return [...byWayOut.values()].flatMap((causes) => {
    if (causes.length < FEWEST_ALIKE) return causes.map(paragraphOf);
    const wayOut = wayOutOf(causes[0]);
    return [
      ...causes.map(({ message, group }) => paragraphOf({ message: message.slice(0, -wayOut.length), group })),
      [{ depth: 0, spans: [{ text: `For each of these ${number(causes.length)}: `, strong: true }, { text: wayOut }] }],
    ];
  });
}

/** The advice that can be told apart from the cause: a caller may have added to the message, or quoted lines in it. */
function wayOutOf({ message, group: [{ advice = "" }] }: Cause): string {
  return message.endsWith(advice) && !message.includes("\n") ? advice : "";
}

function byCause(problems: Problem[]): Cause[] {
  const keyOf = (problem: Problem, message: string): string =>
    JSON.stringify([problem.code, message, !placeOf(problem)]);
  const alike = groupBy(problems, (problem) => keyOf(problem, generalMessage(problem, "")));
  return [...alike.values()].flatMap((group) => {
    if (new Set(group.map(briefOf)).size >= FEWEST_ALIKE) {
      // A verb that is denied on several resources is still one cause.
      const resources = new Set(
        group.map(({ missingRight: right }) => [right?.resource, right?.group].filter(Boolean).join(".")),
      );
      return [{ message: generalMessage(group[0], resources.size > 1 ? [...resources].join(", ") : undefined), group }];
    }
    const same = groupBy(group.map(withoutRepeat), (problem) => keyOf(problem, problem.message));
    return [...same.values()].map((group) => ({ message: group[0].message, group }));
  });
}

/**
 * The message as it is true of several objects: `Each exists and is not this stack's`. Only what the problem also holds
 * as data is replaced: the object's name, and the resource of a missing right if `resources` is given.
 */
function generalMessage(problem: Problem, resources: string | undefined): string {
  const { object, missingRight } = problem;
  const told = object ? briefOf(problem) : problem.message;
  const message =
    missingRight && resources !== undefined ? told.replace(resourceAsDenied(missingRight), () => resources) : told;
  if (!object) return message;
  return message.replaceAll(describe(object), (name, at: number, text: string) => {
    const [previous = " ", next] = [text[at - 1], text.slice(at + name.length, at + name.length + 2)];
    const isPartOfAnother = previous !== " " || /^(?:[\w/-]|[.:]\w)/.test(next);
    return isPartOfAnother ? name : at > 0 ? "each of them" : next === ": " ? "For each" : "Each";
  });
}

function briefOf({ message, brief, field }: Problem): string {
  return brief && field ? brief : message;
}

/** A message stands alone in JSON, so it may begin with the object and the field. Here each is said once. */
function withoutRepeat(problem: Problem): Problem {
  const { message, brief, object, field } = problem;
  if (brief && field) return { ...problem, message: brief };
  const heading = object && `${describe(object)}: ${field ?? ""}`;
  return heading && message.startsWith(heading) ? { ...problem, object: undefined, field: undefined } : problem;
}

/** `web.yaml:12: Deployment shop/web, spec.replicas`, or as much of it as is known. */
function placeOf({ source, object, field }: Problem): string {
  return [source, [object && describe(object), field].filter(Boolean).join(", ")].filter(Boolean).join(": ");
}

/** A message's later lines may be a program's output. The bar keeps them from passing for the report's own. */
function quoted(text: string): Line {
  return { depth: 2, mark: { text: "│", tone: "quiet" }, spans: [{ text }] };
}
