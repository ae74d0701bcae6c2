import { describe } from "../../object/manifest.ts";
import { UNKNOWN_STACK } from "../../operations/record.ts";
import { type Action, type Change, hasChanges, isPending, type Plan, type RehearsalSummary } from "../../plan/plan.ts";
import { groupBy } from "../../object/group.ts";
import { joined, type Line, type Span, textLine } from "../line.ts";
import { count, formatTimestamp, number, some } from "../../object/words.ts";
import { ACTION_MARKS, needsConsent, actionSpans } from "./change.ts";

const FEWEST_SHARING = 3;
const COUNTED: Action[] = ["create", "update", "replace", "delete", "forget", "deferred"];

/** What the plan starts from. Only a destroy finds a stack missing, or deletes from one that has no revision. */
export function revisionSpan(plan: Plan): Span {
  if (plan.revision > 0) return { text: `at revision ${plan.revision}` };
  if (isMissing(plan)) return { text: "not found", tone: "warning", strong: true };
  if (plan.changes.some(({ action }) => action === "delete")) return { text: "with no revision" };
  return { text: "a new stack", tone: "added", strong: true };
}

function isMissing({ warnings }: Plan): boolean {
  return warnings.some(({ code }) => code === UNKNOWN_STACK);
}

/** Which stack, where. */
export function headerLines(plan: Plan): Line[] {
  const { stack, namespace, cluster } = plan;
  const details = [cluster.server, cluster.version].filter(Boolean).join(", ");
  return [
    {
      depth: 0,
      spans: [
        { text: "Stack " },
        { text: stack, strong: true },
        { text: " in namespace " },
        { text: namespace, strong: true },
        { text: ", " },
        revisionSpan(plan),
      ],
    },
    {
      depth: 0,
      spans: [
        { text: "Cluster " },
        { text: cluster.context, strong: true },
        { text: details && ` (${details})`, tone: "quiet" },
      ],
    },
    ...(plan.rehearsal ? rehearsalLines(plan.rehearsal) : []),
  ];
}

export function rehearsalLines({ mode, version, snapshot }: RehearsalSummary): Line[] {
  const sentences = [
    ...(snapshot
      ? [`From a snapshot that is ${age(snapshot.ageSeconds)} old, taken ${formatTimestamp(snapshot.time)}`]
      : []),
    ...(mode === "read-only" ? ["Read only"] : []),
    ...(version ? [`Rehearsed on a local copy, on Kubernetes ${version}`] : []),
  ];
  return sentences.length > 0 ? [textLine(0, sentences.join(". "))] : [];
}

const UNITS = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
] as const;

function age(seconds: number): string {
  const [unit, length] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return count(Math.floor(seconds / length), unit);
}

/** The reasons for being unverified that at least `fewest` objects share. These are said once. */
export function sharedReasons({ changes }: Pick<Plan, "changes">, fewest = FEWEST_SHARING): Map<string, Change[]> {
  const groups = groupBy(changes.filter(isPending), ({ unverified = "" }) => unverified);
  return new Map([...groups].filter(([reason, group]) => reason !== "" && group.length >= fewest));
}

/** Each reason for being unverified, with its objects. */
export function unverifiedParagraphs(reasons: Map<string, Change[]>, verbose: boolean): Line[][] {
  return [...reasons].map(([reason, changes]) => [
    {
      depth: 0,
      spans: [{ text: `${count(changes.length, "object")} unverified: `, tone: "unknown" }, { text: reason }],
    },
    textLine(2, some(changes.map(describe), verbose ? Infinity : FEWEST_SHARING), "quiet"),
  ]);
}

/** The changes that cause downtime or lose data, once more, so that no length of plan can bury them. */
export function consentLines({ changes, hooks = [] }: Plan): Line[] {
  return [...changes, ...hooks].filter(needsConsent).map((change) => ({
    depth: 0,
    mark: { text: "!", tone: "danger" },
    spans: [{ text: describe(change), tone: "danger" }],
    aside: actionSpans(change),
  }));
}

/** `1 to update, 1 to replace, both verified by the API server. 41 unchanged.` */
export function summary(plan: Plan, { hasHint = true } = {}): Span[] {
  const { changes, problems, hooks = [], storedHooks = [] } = plan;
  const pending = changes.filter(isPending);
  const counts = COUNTED.flatMap((action): Span[] => {
    const { length } = pending.filter((change) => change.action === action);
    const text = `${number(length)} ${action === "deferred" ? action : `to ${action}`}`;
    return length > 0 ? [{ text, tone: ACTION_MARKS[action].tone, strong: true }] : [];
  });
  const adopted = pending.filter(({ adopts }) => adopts).length;
  if (adopted > 0) counts.push({ text: `${number(adopted)} to adopt`, tone: "unknown", strong: true });
  const annotated = pending.filter(({ action, adopts }) => action === "unchanged" && !adopts).length;
  if (annotated > 0) counts.push({ text: `${number(annotated)} to annotate`, tone: "changed", strong: true });

  const spans: Span[] = counts.length > 0 ? [...joined(counts, ", "), { text: `${verification(pending)}.` }] : [];
  if (!hasChanges(plan) && problems.length === 0)
    spans.push({ text: isMissing(plan) ? "Nothing to delete." : "No changes.", strong: true });
  const add = (text: string, tone?: Span["tone"]): number =>
    spans.push({ text: spans.length > 0 ? ` ${text}` : text, tone });
  if (plan.createsNamespace) add(`Namespace ${plan.namespace} will be created.`, "added");
  if (hooks.length > 0) add(`${count(hooks.length, "hook")} to run.`);
  if (storedHooks.length > 0) add(`${count(storedHooks.length, "hook")} to record.`);
  if (changes.length > pending.length) add(`${number(changes.length - pending.length)} unchanged.`);
  const risky = pending.filter(({ crd }) => crd?.risky).length;
  if (risky > 0) add(`${count(risky, "CRD")} may break stored objects or clients.`, "warning");
  if (problems.length > 0) add(`Refused: ${count(problems.length, "problem")}.`, "danger");
  else if (hasHint && mayGainByRehearsal(plan)) add("To verify more, add --rehearse.", "quiet");
  return spans;
}

/** A plan of `diff` names no server, and is a rehearsal already. */
function mayGainByRehearsal({ rehearsal, cluster, changes, hooks = [] }: Plan): boolean {
  const isOpen = (change: Change): boolean => !change.verified && !change.cluster && change.action !== "delete";
  return !rehearsal && cluster.server !== "" && [...changes.filter(isPending), ...hooks].some(isOpen);
}

function verification(pending: Change[]): string {
  const verified = pending.filter((change) => change.verified).length;
  const rehearsed = pending.filter((change) => change.verifiedBy === "rehearsal").length;
  const by =
    rehearsed === 0 ? "the API server" : rehearsed === verified ? "the rehearsal" : "the API server or the rehearsal";
  if (verified === pending.length) return `, ${["", "both "][verified - 1] ?? "all "}verified by ${by}`;
  if (verified === 0) return ", not verified by the API server";
  return `; ${number(verified)} verified by ${by}, ${number(pending.length - verified)} not`;
}
