import type { Problem } from "../../object/problem.ts";
import type { Plan } from "../../plan/plan.ts";
import { draw } from "../draw.ts";
import { type Line, MARKS, textOf } from "../line.ts";
import { printable } from "../printable.ts";
import { harmOf, isDangerous } from "../view/change.ts";
import { isVital } from "../view/vital.ts";
import { outline, type Section } from "../view/outline.ts";
import { problemParagraphs } from "../view/problems.ts";
import { hookLines, summary, unverifiedLines } from "../view/summary.ts";
import { count } from "../words.ts";
import { fit, type Item } from "./fit.ts";

/** GitHub takes 65,536 characters. This is in bytes, and leaves room for a line or two of the workflow's own. */
const LIMIT = 65_000;
const CUT_NOTICE = 300;
const LONGEST_ROW = 2000;
const LONGEST_NAME = 253;

interface Part {
  title: string;
  /** Whether it is shown without a click. */
  open: boolean;
  items: Item[];
}

/**
 * A pull request comment. Text from a manifest or a cluster stands only in code fences and code spans, where GitHub
 * reads no markup and notifies nobody.
 */
export function renderMarkdown(plan: Plan, verbose: boolean): string {
  const parts = partsOf(plan, verbose).filter(({ items }) => items.length > 0);
  const fences = parts.map(({ items }) => ticksAround(items.flat().join("\n"), 3));
  const page = (lists: string[][], notice: string[]): string => {
    const blocks = parts.map(({ title, open }, at) => {
      const code = [`${fences[at]}diff`, ...(lists[at] ?? []), fences[at]].join("\n");
      return open ? `#### ${title}\n\n${code}` : `<details><summary>${title}</summary>\n\n${code}\n\n</details>`;
    });
    return `${[...opening(plan), ...notice, ...blocks].join("\n\n")}\n`;
  };
  const room = LIMIT - CUT_NOTICE - Buffer.byteLength(page([], []));
  const { lists, dropped, shortened } = fit(
    parts.map(({ items }) => items),
    room,
  );
  const cuts = [
    dropped > 0 && `${count(dropped, "item")} left out`,
    shortened > 0 && `${count(shortened, "item")} shortened`,
  ].filter(Boolean);
  const notice = `> [!WARNING]\n> This plan is cut to fit in a comment: ${cuts.join(", ")}. The terminal and \`--format html\` show all of it.`;
  return page(lists, cuts.length > 0 ? [notice] : []);
}

function opening(plan: Plan): string[] {
  const { stack, namespace, cluster, revision, changes } = plan;
  const harms = [
    ["data-loss", "Data loss"],
    ["downtime", "Downtime"],
  ].flatMap(([impact, title]) => {
    const { length } = changes.filter((change) => change.impact === impact);
    return length > 0 ? [`${title} from ${count(length, "change")}.`] : [];
  });
  return [
    `### Plan for stack ${code(stack)}`,
    `Namespace ${code(namespace)}, cluster ${code(cluster.context)}, ${revision === 0 ? "a new stack" : `at revision ${revision}`}.`,
    `**${textOf(summary(plan))}**`,
    ...(harms.length > 0 ? [`> [!CAUTION]\n> ${harms.join(" ")}`] : []),
  ];
}

/** In the order in which they are shown, and in which they get room. */
function partsOf(plan: Plan, verbose: boolean): Part[] {
  const sections = outline(plan, verbose);
  const dangerous = ({ changes }: Section): boolean => changes.some(isDangerous);
  const created = ({ changes }: Section): boolean => changes.every(({ action }) => action === "create");
  const vital = ({ changes }: Section): boolean =>
    changes.length === 1 && changes.some(({ fields }) => fields?.some(isVital));
  const harm = ({ changes }: Section): number => Math.max(...changes.map(harmOf));
  const harmless = sections.filter((section) => !dangerous(section));
  const others = harmless.filter((section) => !created(section));

  const ofSections = (title: string, open: boolean, chosen: Section[]): Part => {
    const objects = new Set(chosen.flatMap(({ changes }) => changes)).size;
    return {
      title: `${title} (${count(objects, "object")})`,
      open,
      items: chosen.map(({ head, body }) => [head, ...body].map(row)),
    };
  };
  const ofProblems = (title: string, problems: Problem[], severity: "error" | "warning"): Part => ({
    title,
    open: true,
    items: problemParagraphs(problems, severity).map((lines) => lines.map(row)),
  });
  const ofLines = (title: string, lines: Line[]): Part => ({
    title,
    open: false,
    items: lines.map((line) => [row(line)]),
  });
  return [
    ofSections(
      "Replaced, deleted or disruptive",
      true,
      sections.filter(dangerous).sort((a, b) => harm(b) - harm(a)),
    ),
    ofProblems("Problems", plan.problems, "error"),
    ofProblems("Warnings", plan.warnings, "warning"),
    ofSections("Changes to images and permissions", true, others.filter(vital)),
    ofSections(
      others.some(vital) ? "Other changes" : "Changes",
      false,
      others.filter((section) => !vital(section)),
    ),
    ofSections("Created", false, harmless.filter(created)),
    ofLines("Hooks", hookLines(plan)),
    ofLines("Unverified", unverifiedLines(plan)),
  ];
}

/** A line with its mark in the first column, where a diff's colours come from. */
function row({ depth, mark = MARKS.same, label = "", spans, aside }: Line): string {
  const text = "  ".repeat(depth) + label + textOf(spans);
  const drawn = draw([{ depth: 0, mark, spans: [{ text }], aside }], { color: false, width: Infinity }).slice(0, -1);
  return shortened(drawn, LONGEST_ROW);
}

function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, most).replace(/\p{Cs}$/u, "")}… (${count(text.length - most, "character")} cut)`;
}

function code(name: string): string {
  const text = shortened(printable(name), LONGEST_NAME) || " ";
  const ticks = ticksAround(text, 1);
  return ticks.length > 1 ? `${ticks} ${text} ${ticks}` : ticks + text + ticks;
}

/** More backticks than the text has in a row, so that it cannot close them. */
function ticksAround(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}
