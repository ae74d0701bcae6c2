import { type Audit, disagrees, type Finding, TOOL_NAMES } from "../migrate/audit/finding.ts";
import { stringifyJson } from "../object/json.ts";
import { describe } from "../object/manifest.ts";
import { draw } from "./draw.ts";
import { indented, type Line, type Span, spaced, textLine } from "./line.ts";
import { row } from "./markdown/code.ts";
import { commentOf } from "./markdown/page.ts";
import { printableJson } from "./printable.ts";
import type { Style } from "./style.ts";
import { fieldLines } from "./view/fields.ts";
import { count } from "../object/words.ts";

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

function markdown(audit: Audit): string {
  const title = header({ ...audit, cluster: audit.cluster && { ...audit.cluster, context: "the live cluster" } });
  const warnings = audit.warnings.map((warning) => `> [!WARNING]\n> ${warning}`);
  const parts = groupsOf(audit).map(({ title, findings }) => ({
    title: `${title} (${findings.length})`,
    open: title !== "Confirmed",
    items: findings.map((finding) => linesOf(finding, audit).map(row)),
  }));
  return commentOf(
    [`### ${title}`, `**${summary(audit)}**`, ...warnings],
    parts,
    (cuts) => `This audit is cut to fit in a comment: ${cuts}. The terminal shows all of it.`,
  );
}
