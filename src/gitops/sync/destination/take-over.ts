import { parseFields, toFieldsV1, union } from "../../../object/field-set.ts";
import { managersOf, withSoleEntry } from "../../../object/managers.ts";
import type { ManagedFields } from "../../../object/manifest.ts";
import type { Destination } from "./destination.ts";
import type { Target } from "./target.ts";

/**
 * Hands the fields of the chosen managers to `manager`, so that its next server-side apply removes what it lacks. It
 * tells whether there were any.
 */
export async function takeOverFields(
  destination: Destination,
  target: Target,
  manager: string,
  isChosen: (entry: ManagedFields) => boolean,
): Promise<boolean> {
  const live = await destination.get(target.ref);
  const chosen = live ? managersOf(live).filter(isChosen) : [];
  if (!live || chosen.length === 0) return false;
  const own = managersOf(live).filter((entry) => entry.manager === manager);
  const fields = toFieldsV1(union([...own, ...chosen].map(({ fieldsV1 }) => parseFields(fieldsV1))));
  const managedFields = withSoleEntry(live, manager, fields, chosen);
  return (await destination.write(target, { patch: { metadata: { managedFields } } }, { manager })).ok;
}
