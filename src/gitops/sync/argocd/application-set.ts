/** The ApplicationSet controller. It writes only Applications, which no sandbox has the CRD of, so none is asked. */
import { type Declared, placeOf } from "../../../object/declaration.ts";
import { content } from "../../../object/content.ts";
import { diff } from "../../../object/diff.ts";
import { textAt } from "../../../object/json.ts";
import { keyOf, refOf } from "../../../object/manifest.ts";
import { secretCopiesIn, type SecretTexts } from "../../../object/secret-copies.ts";
import { secretsOf } from "../../../object/secrets.ts";
import { fieldChangesOf } from "../../../plan/change.ts";
import type { Change } from "../../../plan/plan.ts";
import type { AppPair } from "../../app.ts";
import { forgotten } from "../changes.ts";
import { NO_DEFINITION } from "../unverified.ts";
import { objectsOf } from "../strategy.ts";

/** Whether the set leaves the Applications that it has made as they are. */
export function isCreateOnly({ after }: AppPair): boolean {
  return ["create-only", "create-delete"].includes(policyOf({ after }));
}

function policyOf({ after }: Pick<AppPair, "after">): string {
  return textAt(after?.declared.manifest, "spec.syncPolicy.applicationsSync") ?? "sync";
}

/** A set that is deleted takes its Applications along, since it owns them. */
export function generateApplications(
  pair: AppPair,
  isRecreated: boolean,
  texts: SecretTexts,
): { changes: Change[]; leftBehind: Change[] } {
  const byKey = (objects: Declared[]) => new Map(objects.map((one) => [keyOf(refOf(one.manifest)), one]));
  const [before, after] = [byKey(objectsOf(pair.before)), byKey(objectsOf(pair.after))];
  const written = [...after].flatMap(([key, { manifest, origin, secrets = [] }]): Change[] => {
    const common = { impact: "none", verified: false, unverified: NO_DEFINITION, source: placeOf(origin) } as const;
    const old = before.get(key)?.manifest;
    if (!old) return [{ ...refOf(manifest), action: "create", ...common }];
    const copies = [old, manifest].flatMap((one) => secretCopiesIn(one, texts));
    const hidden = secretsOf([], [...copies, ...secrets, ...(before.get(key)?.secrets ?? [])], [old, manifest]);
    const fields = fieldChangesOf(diff(content(old), content(manifest)), hidden);
    if (isRecreated) return [{ ...refOf(manifest), action: "replace", ...common, rollout: false, fields }];
    if (fields.length === 0 || isCreateOnly(pair)) return [];
    return [{ ...refOf(manifest), action: "update", ...common, rollout: false, fields }];
  });
  const dropped = [...before].flatMap(([key, { manifest }]) => (after.has(key) ? [] : [refOf(manifest)]));
  const policy = policyOf(pair);
  if (!isRecreated && ["create-only", "create-update"].includes(policy))
    return { changes: written, leftBehind: dropped.map((ref) => forgotten(ref, `applicationsSync is ${policy}`)) };
  const deleted = dropped.map((ref): Change => ({ ...ref, action: "delete", impact: "none", verified: true }));
  return { changes: [...written, ...deleted], leftBehind: [] };
}
