import type { FieldChange } from "../../object/field-change.ts";
import { groupOf } from "../../object/manifest.ts";
import type { Path } from "../../object/path.ts";
import type { Change } from "../../plan/plan.ts";
import { groupBy } from "../../object/group.ts";
import { foldLine, type Line, MARKS, textLine } from "../line.ts";
import { count } from "../../object/words.ts";
import { shortPath, stepName, stepsOf } from "./path.ts";
import { scalar } from "./scalar.ts";

const ROOT = "openAPIV3Schema";

export function isSchemaField({ apiVersion }: Change, field: FieldChange): boolean {
  if (groupOf(apiVersion) !== "apiextensions.k8s.io" || field.forcesReplace) return false;
  return stepsOf(field.path).slice(0, -1).includes(ROOT);
}

/** A CRD's schema changes as counts, but for those that can break existing objects: fields removed, retyped or required. */
export function schemaLines(fields: FieldChange[]): Line[] {
  const read = fields.map((field) => {
    const path = stepsOf(field.path);
    const root = path.indexOf(ROOT);
    return { field, schema: shortPath(path.slice(0, root)), ...locate(path.slice(root + 1)) };
  });
  return [...groupBy(read, ({ schema }) => schema)].flatMap(([schema, group]) => {
    const breaking: Line[] = [];
    const counts = { added: 0, described: 0, other: 0 };
    for (const { field, property, keyword } of group) {
      const line = breakingLine(field, property, keyword);
      if (line) breaking.push(line);
      else if (keyword.length === 0 && field.change === "add") counts.added++;
      else if (keyword[0] === "description") counts.described++;
      else counts.other++;
    }
    const parts = [
      counts.added > 0 && `${count(counts.added, "field")} added`,
      counts.described > 0 && `${count(counts.described, "description")} changed`,
      counts.other > 0 && count(counts.other, "other change"),
    ].filter(Boolean);
    return [textLine(0, schema, "quiet"), ...breaking, ...(parts.length > 0 ? [foldLine(1, parts.join(", "))] : [])];
  });
}

/** Splits a path in a schema into the resource's field that it describes, and the keyword of that field. */
function locate(path: Path): { property: string; keyword: Path } {
  let property = "";
  let at = 0;
  for (; at + 1 < path.length; at++) {
    if (path[at] === "properties") property += `.${stepName(path[++at] ?? "")}`;
    else if (path[at] === "items") property += "[]";
    else if (path[at] === "additionalProperties") property += ".*";
    else break;
  }
  return { property: property.replace(/^\./, ""), keyword: path.slice(at) };
}

function breakingLine({ change, before, after }: FieldChange, property: string, keyword: Path): Line | undefined {
  const label = `${property || "the object"}   `;
  const say = (mark: Line["mark"], text: string): Line => ({
    depth: 1,
    mark,
    label,
    spans: [{ text, tone: mark?.tone }],
  });
  if (change === "remove" && keyword.length === 0) return say(MARKS.remove, "field removed");
  if (change === "remove" && keyword[0] === "properties") return say(MARKS.remove, "all its fields removed");
  if (keyword[0] === "type" && change === "change")
    return say(MARKS.change, `${scalar(before ?? null)} → ${scalar(after ?? null)}`);
  if (keyword[0] !== "required" || change === "remove" || change === "move") return undefined;
  const had = [before ?? []].flat();
  const needs = [after ?? []].flat().filter((name) => !had.includes(name));
  return needs.length > 0 ? say(MARKS.change, `now requires ${needs.map(scalar).join(", ")}`) : undefined;
}
