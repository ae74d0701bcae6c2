import { kindOf } from "../../kinds/kinds.ts";
import type { FieldChange } from "../../object/field-change.ts";
import { equal, type Json } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { formatPath, parsePath } from "../../object/path.ts";
import { mask, type Secrets, scrub, secretsOf } from "../../object/secrets.ts";
import type { Resolved } from "../draft.ts";
import type { Finding } from "./finding.ts";

/** A Secret's data, and whatever the tool calls sensitive on either side of the change. */
export function secretsIn(sides: Resolved[], live: Manifest | undefined): Secrets {
  const paths = sides.flatMap(({ manifest, secretPaths }) => [
    ...(kindOf(manifest).secrets ?? []).map((field) => [field]),
    ...secretPaths,
  ]);
  return secretsOf([], paths, [...sides.map(({ manifest }) => manifest), live]);
}

/** The one way out for a finding: every text in it may quote the server, and the server quotes values. */
export function conceal(finding: Finding, secrets: Secrets): Finding {
  const clean = (text: string): string => scrub(text, secrets);
  const { object, reason, objections, fields, notes } = finding;
  const namesSecret = secrets.paths.some((path) => /^metadata\.name(space)?$/.test(formatPath(path)));
  return {
    ...finding,
    object: namesSecret ? undefined : object,
    reason: clean(reason),
    objections: objections.map((each) => ({
      ...each,
      message: clean(each.message),
      field: each.field && clean(each.field),
    })),
    fields: fields?.map((field) => concealField(field, secrets)),
    notes: notes?.length ? notes.map(clean) : undefined,
  };
}

function concealField(field: FieldChange, secrets: Secrets): FieldChange {
  const path = parsePath(field.path);
  const hide = (value: Json | undefined): Json | undefined =>
    value === undefined ? value : mask(value, path, secrets);
  const [before, after] = [hide(field.before), hide(field.after)];
  const hidden = !equal(before, field.before) || !equal(after, field.after);
  return {
    ...field,
    // A list entry's name may itself be the secret.
    path: field.path.replace(/(?<==)[^\],]+/g, (name) => scrub(name, secrets)),
    before,
    after,
    ...(hidden && { secret: true }),
    forcesReplace: field.forcesReplace && scrub(field.forcesReplace, secrets),
  };
}
