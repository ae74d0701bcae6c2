/** How Argo CD writes one object, by the options that it has: apply, `ServerSideApply`, `Replace` and `Force`. */
import type { Answer } from "../../../cluster/cluster.ts";
import { isCustom, kindOf } from "../../../kinds/kinds.ts";
import { ROLES } from "../../../kinds/rbac.ts";
import { LAST_APPLIED, tidy, withoutServerFields } from "../../../object/content.ts";
import { parseFields, subset } from "../../../object/field-set.ts";
import { entries, type Json, type JsonObject, jsonIn, listAt, stringifyJson, textAt } from "../../../object/json.ts";
import { CLIENT_SIDE_APPLY } from "../../../object/managers.ts";
import { describe, type ManagedFields, type Manifest } from "../../../object/manifest.ts";
import { carries } from "../../../object/overlay.ts";
import { withValue } from "../../../object/path.ts";
import type { Problem } from "../../../object/problem.ts";
import type { Destination } from "../destination/destination.ts";
import { problemsIn, unknownKind } from "../destination/refusals.ts";
import { takeOverFields } from "../destination/take-over.ts";
import { problemWith, type Target, withManifest } from "../destination/target.ts";
import { threeWayPatch } from "../three-way-patch.ts";
import { type Application, hasOption, MANAGER, usesServerSideApply } from "./settings.ts";

/** What does not go through `apply` is written under the name of the program. */
const PROGRAM = { manager: "argocd" };
const ANNOTATION = ["metadata", "annotations", LAST_APPLIED];

export interface Written {
  problems: Problem[];
  /** The server's, such as of an unknown field that it dropped. */
  warnings: string[];
}

export async function writeObject(app: Application, target: Target, destination: Destination): Promise<Written> {
  if (!destination.serves(target.ref)) return { problems: [await unknownKind(destination, target)], warnings: [] };
  const live = await destination.get(target.ref);
  const isSet = (option: string): boolean => hasOption(target.manifest, option) || hasOption(live, option);
  const isServerSide = usesServerSideApply(app, target.manifest);
  // Among an Application's own options, `Force=true` has no effect.
  const force = isSet("Force=true");
  if (isServerSide && !app.options.includes("ClientSideApplyMigration=false")) {
    const old =
      app.manifest.metadata.annotations?.["argocd.argoproj.io/client-side-apply-migration-manager"] ??
      CLIENT_SIDE_APPLY;
    await takeOverFields(
      destination,
      target,
      MANAGER,
      ({ manager, operation }) => manager === old && operation === "Update",
    );
  }

  let answer: Answer | undefined;
  if (app.options.includes("Replace=true") || isSet("Replace=true"))
    answer = await replace(target, live, force, destination);
  else answer = await reconcileRbac(target, live, destination);
  if (!answer && isServerSide && force) {
    const message = `${describe(target.ref)} has Force=true and is applied server-side, and Argo CD cannot do both. Add Replace=true, or drop one of them.`;
    return { problems: [problemWith(target, "force-with-server-side", message)], warnings: [] };
  }
  answer ??= await (isServerSide ? applyServerSide(target, destination) : applyClientSide(target, force, destination));
  return { problems: await problemsIn(destination, target, answer), warnings: answer.ok ? answer.warnings : [] };
}

/** With `Force` it deletes whether or not anything has changed. A Namespace and a CRD are only ever updated. */
async function replace(
  target: Target,
  live: Manifest | undefined,
  force: boolean,
  destination: Destination,
): Promise<Answer> {
  if (live && (!force || kindOf(live).contents)) return destination.write(target, "update", PROGRAM);
  await destination.remove(target.ref);
  return destination.write(target, "create", PROGRAM);
}

/**
 * `kubectl auth reconcile` comes before the apply. It recreates a binding whose role changes, and otherwise adds what
 * is missing and takes nothing away. It gives a refusal, if there is one.
 */
async function reconcileRbac(
  target: Target,
  live: Manifest | undefined,
  destination: Destination,
): Promise<Answer | undefined> {
  const { ref, manifest } = target;
  if (ref.apiVersion !== ROLES.apiVersion) return undefined;
  const isKept =
    live && ["roleRef.kind", "roleRef.name"].every((path) => textAt(live, path) === textAt(manifest, path));
  if (!isKept) await destination.remove(ref);
  const answer = await destination.write(target, isKept ? { patch: additionsTo(live, manifest) } : "create", PROGRAM);
  return answer.ok ? undefined : answer;
}

function additionsTo(live: Manifest, manifest: Manifest): JsonObject {
  const merged = (map: "labels" | "annotations") => ({ ...manifest.metadata[map], ...live.metadata[map] });
  const lists = ["subjects", "rules"].flatMap((list) => {
    const added = listAt(manifest, list).filter((entry) => !listAt(live, list).some((one) => carries(one, entry)));
    return added.length > 0 ? [[list, [...listAt(live, list), ...added]] as const] : [];
  });
  return { metadata: { labels: merged("labels"), annotations: merged("annotations") }, ...Object.fromEntries(lists) };
}

/** After a client-side apply, the first server-side one takes over its fields, and is then sent again to drop the old ones. */
async function applyServerSide(target: Target, destination: Destination): Promise<Answer> {
  const apply = () => destination.write(target, "apply", { manager: MANAGER });
  const answer = await apply();
  const isClientSide = ({ operation, fieldsV1 }: ManagedFields): boolean =>
    operation === "Update" && subset(parseFields(fieldsV1), ANNOTATION) !== undefined;
  if (answer.ok && (await takeOverFields(destination, target, MANAGER, isClientSide))) await apply();
  return answer;
}

/** With `Force`, a refused patch deletes the object. If the new one is refused too, the old one is created again. */
async function applyClientSide(target: Target, force: boolean, destination: Destination): Promise<Answer> {
  const options = { manager: MANAGER };
  const plain = withValue(target.manifest, ANNOTATION, undefined);
  const annotated = withManifest(target, withValue(plain, ANNOTATION, `${stringifyJson(plain)}\n`));
  const live = await destination.get(target.ref);
  if (!live) return destination.write(withManifest(target, tidy(annotated.manifest, undefined)), "create", options);

  const patch = await patchFor(annotated.manifest, live, destination);
  if (entries(patch).length === 0) return { ok: true, object: live, warnings: [] };
  const patched = await destination.write(annotated, { patch }, options);
  if (patched.ok || !force || ![409, 422].includes(patched.refusal.status)) return patched;
  await destination.remove(target.ref);
  const created = await destination.write(annotated, "create", options);
  if (!created.ok) await destination.write(withManifest(target, withoutServerFields(live)), "create", options);
  return created;
}

export async function patchFor(manifest: Manifest, live: Manifest, destination: Destination) {
  return threeWayPatch(
    lastAppliedOf(live),
    manifest,
    live,
    isCustom(manifest) ? undefined : await destination.schemaOf(manifest),
  );
}

function lastAppliedOf(live: Manifest): Json | undefined {
  return jsonIn(live.metadata.annotations?.[LAST_APPLIED] ?? "");
}
