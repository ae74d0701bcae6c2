import { resourceOf } from "../cluster/discovery.ts";
import { removesItself } from "../kinds/job.ts";
import { isSecret, secretFieldsOf } from "../kinds/secret.ts";
import type { FieldChange } from "../object/field-change.ts";
import { managerOf, type StackId } from "../object/managers.ts";
import { describe, keyOf, type ObjectRef, toRef } from "../object/manifest.ts";
import { valueAt } from "../object/path.ts";
import type { Problem } from "../object/problem.ts";
import { secretsOf } from "../object/secrets.ts";
import { fieldChangesOf } from "../plan/change.ts";
import { prepare } from "../plan/decide/decision.ts";
import { ownershipOf } from "../plan/object-plan.ts";
import { schemaOf } from "../plan/observe/served-kinds.ts";
import type { AppliedObject } from "../state/record.ts";
import { readLastApplied } from "../state/store.ts";
import { driftedFields } from "./drift/fields.ts";
import { isInventory } from "../state/inventory.ts";
import { readRecordOrInventory } from "../state/inventory-store.ts";
import { type LiveObject, readLiveObjects } from "./live-objects.ts";
import type { NamingOptions } from "./options.ts";
import { existingRecord } from "./record.ts";
import { type Session, withSession } from "./session.ts";
import { type Heading, headingOf } from "./heading.ts";

export interface Drift extends Heading {
  /** How many objects were compared. */
  checked: number;
  /** Only those that differ. */
  objects: DriftedObject[];
  /** What could not be compared. */
  problems: Problem[];
  warnings: Problem[];
}

export interface DriftedObject extends ObjectRef {
  /** `recreated` is another object of the same name. */
  drift: "changed" | "deleted" | "deleting" | "recreated";
  fields: DriftedField[];
  /** The flags with which an apply may put it back, such as `--adopt`. */
  consents?: string[];
}

/** `before` is as applied, and `after` as it is now. */
export interface DriftedField extends FieldChange {
  /** The field manager, and its latest write to the object. The server keeps neither for a removal. */
  manager?: string;
  time?: string;
  /** Someone added it beyond the manifest, so a plain apply leaves it. */
  undeclared?: true;
}

/** How the cluster differs from the stack's last apply. It only reads, and needs no sources. */
export function drift(options: NamingOptions): Promise<Drift> {
  return withSession(options, driftIn);
}

export async function driftIn(session: Session): Promise<Drift> {
  const { record } = await existingRecord(session, readRecordOrInventory);
  const [found, applied] = await Promise.all([
    readLiveObjects(session, record),
    readLastApplied(session, record).then(({ objects }) => objects),
  ]);
  const isWithheld = (ref: ObjectRef): boolean => isInventory(record) && lacksNames(applied.get(keyOf(ref)));
  const items = found.map((item): LiveObject => {
    const unreadable = "The public inventory withholds too much of it.";
    return isWithheld(item.entry) && "live" in item && item.live ? { entry: item.entry, unreadable } : item;
  });
  const objects = await Promise.all(items.map((one) => driftOf(one, applied.get(keyOf(one.entry)), session.stack)));
  const unchecked = items.flatMap(({ entry, ...item }): Problem[] => {
    if (!("unreadable" in item)) return [];
    const message = `${describe(entry)} was not checked. ${item.unreadable}`;
    return [{ code: "not-checked", message, object: toRef(entry) }];
  });
  // Whoever goes by the inventory does so for the lack of that very right.
  const isForeseen = ({ object }: Problem): boolean =>
    isInventory(record) && object !== undefined && (isSecret(object) || isWithheld(object));
  const last = record.history.at(-1);
  const message = `Revision ${last?.revision} has not succeeded, so some of what differs may be its own work.`;
  return {
    ...headingOf(session, record),
    checked: items.filter((one) => "cluster" in one && applied.has(keyOf(one.entry))).length,
    objects: objects.filter((object) => object !== undefined),
    problems: unchecked.filter((problem) => !isForeseen(problem)),
    warnings: [
      ...(last?.status === "succeeded" ? [] : [{ code: "unfinished-apply" as const, message }]),
      ...unchecked.filter(isForeseen),
    ],
  };
}

/** Whether the inventory withholds the names of a list's entries, so that they cannot be matched with the live ones. */
function lacksNames(applied: AppliedObject | undefined): boolean {
  return applied?.secrets?.some((path) => Array.isArray(valueAt(applied.manifest, path))) === true;
}

async function driftOf(
  item: LiveObject,
  applied: AppliedObject | undefined,
  stack: StackId,
): Promise<DriftedObject | undefined> {
  if ("unreadable" in item || !applied) return undefined;
  const { entry, cluster, live } = item;
  if (!live || live.metadata.deletionTimestamp) {
    if (removesItself(applied.manifest)) return undefined;
    return { ...toRef(entry), drift: live ? "deleting" : "deleted", fields: [] };
  }
  const manager = managerOf(stack);
  const resource = resourceOf(await cluster.discovery(), live);
  const schema = resource && (await schemaOf(cluster, resource));
  const manifest = prepare({ ...applied.manifest, apiVersion: live.apiVersion }, schema, manager);
  const isOther = !entry.pending && entry.uid !== live.metadata.uid;
  // Whoever creates an object owns its defaults too, so they cannot be told from what that writer added.
  const found = driftedFields({ manifest, live, schema, manager, state: entry.state }).filter(
    ({ undeclared }) => !(undeclared && isOther),
  );
  const derived = [...(entry.secrets ?? []), ...(applied.secrets ?? [])];
  const fields = fieldChangesOf(found, secretsOf(secretFieldsOf(live), derived, [manifest, live])).map(
    (field, index) => ({
      ...field,
      manager: found[index]?.owner?.manager,
      time: found[index]?.owner?.time,
      ...(found[index]?.undeclared && { undeclared: true as const }),
    }),
  );
  if (!isOther && fields.length === 0) return undefined;
  const ownership = ownershipOf(stack, { key: keyOf(entry), entry }, live);
  const consents = [
    ...(ownership.whose === "someone else's" ? ["--adopt"] : []),
    ...(ownership.whose === "another stack's" ? [`--adopt-from ${ownership.stack}`] : []),
    // Only a dry run could tell which of them conflict.
    ...(fields.some(({ undeclared }) => !undeclared) ? ["--force-conflicts"] : []),
  ];
  return {
    ...toRef(entry),
    drift: isOther ? "recreated" : "changed",
    fields,
    ...(consents.length > 0 && { consents }),
  };
}
