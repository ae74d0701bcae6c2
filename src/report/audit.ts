import { type Audit, disagrees, type Finding, TOOL_NAMES } from "../migrate/audit/finding.ts";
import { stringifyJson } from "../object/json.ts";
import { describe } from "../object/manifest.ts";
import { draw } from "./draw.ts";
import { indented, type Line, type Span, spaced, textLine, textOf } from "./line.ts";
import { fit } from "./markdown/fit.ts";
import { printableJson } from "./printable.ts";
import type { Style } from "./style.ts";
import { fieldLines } from "./view/fields.ts";
import { count } from "./words.ts";

/** What fits in a pull request comment, less the headings. */
const COMMENT_BYTES = 63_000;

export function renderAudit(audit: Audit, options: Style & { format: "terminal" | "markdown" | "json" }): string {
  switch (options.format) {
    case "json":
      return `${printableJson(stringifyJson(audit, 2))}\n`;
    case "markdown":
      return markdown(audit);
    case "terminal": {
      // What matters most comes last, since the end is what stays on the screen.
      const findings = groupsOf(audit)
        .toReversed()
        .flatMap(({ findings }) => findings);
      const paragraphs = [
        [textLine(0, header(audit))],
        ...findings.map((finding) => linesOf(finding, audit)),
        audit.warnings.map((warning) => textLine(0, `warning: ${warning}`, "warning")),
        [{ depth: 0, spans: [{ text: summary(audit), strong: true }] }],
      ];
      return draw(spaced(paragraphs), options);
    }
  }
}

function groupsOf({ findings }: Audit) {
  const rest = findings.filter((finding) => !disagrees(finding));
  return [
    { title: "Disputed", findings: findings.filter(disagrees) },
    { title: "Not judged", findings: rest.filter(({ needed }) => needed === "unknown") },
    { title: "Confirmed", findings: rest.filter(({ needed }) => needed !== "unknown") },
  ].filter((group) => group.findings.length > 0);
}

function header({ tool, cluster }: Audit): string {
  const title = `Audit of a ${TOOL_NAMES[tool]} ${tool === "pulumi" ? "preview" : "plan"}`;
  if (!cluster) return title;
  const where = cluster.rehearsed ? "rehearsed in a sandbox" : `by dry runs in ${cluster.context}`;
  return `${title}, ${where} (Kubernetes ${cluster.version})`;
}

function summary(audit: Audit): string {
  if (audit.findings.length === 0) return "It changes nothing in Kubernetes.";
  const counts = groupsOf(audit).map(({ title, findings }) => `${findings.length} ${title.toLowerCase()}`);
  return `${count(audit.findings.length, "change")}: ${counts.join(", ")}.`;
}

function linesOf(finding: Finding, { tool }: Audit): Line[] {
  const { address, object, claimed, needed, reason, objections, fields = [], rollout, notes = [] } = finding;
  const mark: Span = disagrees(finding)
    ? { text: "!", tone: "danger" }
    : needed === "unknown"
      ? { text: "?", tone: "unknown" }
      : { text: "✓", tone: "added" };
  const verdict = claimed === needed ? claimed : `${TOOL_NAMES[tool]}: ${claimed}, needed: ${needed}`;
  const aside = [{ text: verdict + (rollout ? ", restarts pods" : ""), tone: mark.tone }];
  return [
    { depth: 0, mark, spans: [{ text: address, strong: true }], aside },
    textLine(2, object ? `${describe(object)}: ${reason}` : reason),
    ...indented(fieldLines(fields, "nothing"), 2),
    ...objections.map(({ code, message }): Line => {
      const spans: Span[] = [
        { text: message, tone: "warning" },
        { text: ` [${code}]`, tone: "quiet" },
      ];
      return { depth: 2, spans };
    }),
    ...notes.map((note) => textLine(2, `note: ${note}`, "quiet")),
  ];
}

/** Text from a plan or a cluster stands only in code fences, where GitHub reads no markup and notifies nobody. */
function markdown(audit: Audit): string {
  const row = ({ depth, mark = { text: " " }, label = "", spans, aside }: Line): string => {
    const line = { depth: 0, mark, spans: [{ text: "  ".repeat(depth) + label + textOf(spans) }], aside };
    return draw([line], { color: false, width: Infinity }).trimEnd();
  };
  const groups = groupsOf(audit);
  const items = groups.map(({ findings }) => findings.map((finding) => linesOf(finding, audit).map(row)));
  const blocks = fit(items, COMMENT_BYTES).lists.map((rows, index) => {
    const { title, findings = [] } = groups[index] ?? {};
    const longest = (rows.join("\n").match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
    const code = [`${"`".repeat(longest + 1)}diff`, ...rows, "`".repeat(longest + 1)].join("\n");
    const heading = `${title} (${findings.length})`;
    return title === "Confirmed"
      ? `<details><summary>${heading}</summary>\n\n${code}\n\n</details>`
      : `#### ${heading}\n\n${code}`;
  });
  const title = header({ ...audit, cluster: audit.cluster && { ...audit.cluster, context: "the live cluster" } });
  const warnings = audit.warnings.map((warning) => `> [!WARNING]\n> ${warning}`);
  return `${[`### ${title}`, `**${summary(audit)}**`, ...warnings, ...blocks].join("\n\n")}\n`;
}
