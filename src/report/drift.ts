import { describe } from "../object/manifest.ts";
import type { Drift, DriftedObject } from "../operations/drift.ts";
import { draw } from "./draw.ts";
import { groupBy } from "../object/group.ts";
import { indented, type Line, MARKS, spaced, textLine } from "./line.ts";
import { headingLine } from "./stacks.ts";
import type { Style } from "./style.ts";
import { fieldLines } from "./view/fields.ts";
import { problemLines } from "./view/problems.ts";
import { count, formatTimestamp } from "../object/words.ts";

const VERDICTS: Record<DriftedObject["drift"], string> = {
  changed: "changed",
  deleted: "deleted",
  deleting: "being deleted",
  recreated: "deleted, and created again by someone else",
};

export function renderDrift(drift: Drift, style: Style): string {
  const { objects, checked, warnings } = drift;
  const summary =
    objects.length > 0
      ? `${objects.length} of ${count(checked, "object")} drifted. Values read as applied → as they are now.`
      : `No drift in ${count(checked, "object")}.`;
  const withFields = (undeclared: boolean): DriftedObject[] =>
    objects
      .map((object) => ({
        ...object,
        fields: object.fields.filter((field) => Boolean(field.undeclared) === undeclared),
      }))
      .filter(({ drift, fields }) => fields.length > 0 || (!undeclared && drift !== "changed"));
  const needed = [...new Set(objects.flatMap(({ consents = [] }) => consents))].sort();
  const applyWith = (flags: string[]): string => (flags.length > 0 ? `An apply with ${flags.join(" ")}` : "An apply");
  const removing = applyWith([...needed, "--remove-added"]);
  const paragraphs = [
    section(`${applyWith(needed)} would put these back:`, withFields(false), (object) => VERDICTS[object.drift]),
    section(`Others added these. ${removing} would remove them:`, withFields(true), () => "added to"),
    problemLines(warnings, "warning", true),
    [textLine(0, summary)],
  ];
  return draw(spaced([[headingLine(drift)], ...paragraphs]), style);
}

function section(title: string, objects: DriftedObject[], verdictOf: (object: DriftedObject) => string): Line[] {
  return objects.length > 0 ? [textLine(0, title), ...objects.flatMap((one) => objectLines(one, verdictOf(one)))] : [];
}

function objectLines(object: DriftedObject, verdict: string): Line[] {
  const mark = object.drift.startsWith("delet") ? MARKS.remove : MARKS.change;
  const byWriter = groupBy(object.fields, ({ manager, time }) =>
    manager ? `by ${manager}${time ? `, ${formatTimestamp(time)}` : ""}` : "by someone whom the server did not record",
  );
  return [
    {
      depth: 0,
      mark,
      spans: [{ text: describe(object), strong: true }],
      aside: [{ text: verdict, tone: mark.tone }],
    },
    ...[...byWriter].flatMap(([writer, fields]) => [
      textLine(2, writer, "warning"),
      ...indented(fieldLines(fields, "nothing"), 3),
    ]),
  ];
}
