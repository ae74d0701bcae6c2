import { type FieldChange, UNKNOWN } from "../../object/field-change.ts";
import { stackOf } from "../../object/managers.ts";
import { describe, groupKindOf } from "../../object/manifest.ts";
import { type Action, type Change, IMPACTS, isPending } from "../../plan/plan.ts";
import { indented, joined, type Line, MARKS, type Span, textLine } from "../line.ts";
import { count } from "../../object/words.ts";
import { crdLines, crdVerdict, isSummedUp } from "./crd.ts";
import { fieldLines } from "./fields.ts";
import type { Folding } from "./fold.ts";

const BY_SEVERITY: Action[] = ["unchanged", "create", "update", "deferred", "forget", "replace", "delete"];

export const ACTION_MARKS: Record<Action, Span> = {
  create: MARKS.add,
  update: MARKS.change,
  replace: { text: "±", tone: "replaced" },
  delete: MARKS.remove,
  unchanged: { text: "=", tone: "quiet" },
  forget: { text: "/", tone: "quiet" },
  deferred: { text: "?", tone: "unknown" },
};

export function needsConsent({ impact }: Change): boolean {
  return impact === "downtime" || impact === "data-loss";
}

export function isDangerous(change: Change): boolean {
  return change.action === "replace" || change.action === "delete" || needsConsent(change);
}

/** A rank to sort by: what needs consent is above all else, and an object that is left alone is below. */
export function severityOf(change: Change): number {
  if (!isPending(change)) return -1;
  return (
    BY_SEVERITY.indexOf(change.action) +
    (change.crd?.risky ? 0.5 : 0) +
    (needsConsent(change) ? BY_SEVERITY.length * IMPACTS.indexOf(change.impact) : 0)
  );
}

/** `~ Deployment shop/web    update, restarts 3 pods` */
export function changeHeading(change: Change): Line {
  const tone = needsConsent(change) ? "danger" : isDangerous(change) ? ACTION_MARKS[change.action].tone : undefined;
  const spans = [{ text: describe(change), tone, strong: true }];
  return { depth: 0, mark: ACTION_MARKS[change.action], spans, aside: actionSpans(change) };
}

/** What happens to the object, and what that does to those who use it. */
export function actionSpans(change: Change): Span[] {
  const { action, adopts, annotations, impact, rollout, pods, verified } = change;
  const words: Span[] = [];
  if (adopts) words.push({ text: "adopt", tone: "unknown" });
  if (annotations && action === "unchanged") words.push({ text: "annotate", tone: "changed" });
  if (!(adopts || annotations) || action !== "unchanged")
    words.push({ text: action, tone: ACTION_MARKS[action].tone, strong: isDangerous(change) });
  // A Job's pods are not restarted: it runs again, as its note says.
  const runsAgain = action === "replace" && groupKindOf(change) === "Job.batch";
  if (!runsAgain && (rollout || impact === "restart")) {
    const which = pods === 0 ? "pods (it has none now)" : pods === undefined ? "pods" : count(pods, "pod");
    words.push({ text: `restarts ${which}`, tone: "warning" });
  }
  const verdict = change.crd && crdVerdict(change.crd);
  if (verdict) words.push({ text: verdict, tone: "warning", strong: true });
  if (needsConsent(change)) words.push({ text: impact === "downtime" ? "DOWNTIME" : "DATA LOSS", tone: "danger" });
  if (!verified && action !== "deferred") words.push({ text: "unverified", tone: "unknown" });
  return joined(words, ", ");
}

/** What a reviewer is told beside the fields. `sharedReasons` holds the unverified reasons that many objects share. */
export function noteLines(change: Change, sharedReasons: ReadonlySet<string>): Line[] {
  const { reason, adopts = [], waitsFor = [], notes = [], unverified, fields = [], annotations = [] } = change;
  // That it waits is the reason why it is unverified.
  const awaitsValue = waitsFor.length > 0 && fields.some(({ unknown }) => unknown);
  // A rehearsal may have put other fields in the place of those that were blamed.
  const isShownOnFields = change.reasonInFields && fields.some(({ forcesReplace }) => forcesReplace);
  return [
    ...(reason && !isShownOnFields ? [textLine(2, `why: ${reason}`, needsConsent(change) ? "danger" : undefined)] : []),
    ...(adopts.length > 0 ? [textLine(2, `takes it over from ${adopts.map(ownerName).join(", ")}`)] : []),
    ...(waitsFor.length > 0 ? [textLine(2, `waits for ${waitsFor.join(", which waits for ")}`, "unknown")] : []),
    ...(unverified && !sharedReasons.has(unverified) && !awaitsValue
      ? [textLine(2, `unverified: ${unverified}`, "unknown")]
      : []),
    ...notes.map((note) => textLine(2, `note: ${note}`, "warning")),
    ...indented(fieldLines(annotations, "values"), 2),
  ];
}

function ownerName(manager: string): string {
  const stack = stackOf(manager);
  return stack ? `the stack ${stack}` : manager;
}

/** Whether every unknown field waits for what the remarks name first, so that none need say it again. */
function waitsForOne({ waitsFor: [nearest] = [], fields = [] }: Change): boolean {
  return nearest !== undefined && fields.every(({ unknown = nearest }) => unknown === nearest);
}

/** The given fields of a change. A dangerous change names them all. */
export function changedLines(change: Change, given: FieldChange[], folding: Folding): Line[] {
  if (given.length === 0) return [];
  const { crd } = change;
  const fields = waitsForOne(change) ? given.map((field) => ({ ...field, unknown: undefined })) : given;
  const summary = crd ? crdLines(crd, folding) : [];
  if (folding === "nothing") return indented([...summary, ...fieldLines(fields, folding)], 2);
  const others = fields.filter((field) => !(crd && isSummedUp(field)) && !isNewUidLabel(change, field));
  return indented([...fieldLines(others, isDangerous(change) ? "values" : folding), ...summary], 2);
}

/** The server labels a Job with its UID, so that every replace changes these labels. */
function isNewUidLabel(change: Change, { path, after }: FieldChange): boolean {
  return groupKindOf(change) === "Job.batch" && after === UNKNOWN && /[./]controller-uid("\])?$/.test(path);
}
