/** Keeps the stack's inventory in step with its record. A deployer who may not write ConfigMaps does without one. */
import type { OnProgress } from "../../apply/progress.ts";
import { ifAllowed } from "../../cluster/status.ts";
import { amountsOf, QUOTAS } from "../../kinds/quota.ts";
import { dig } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { problemsOf } from "../../object/problem.ts";
import { deleteInventory, findInventory, writeInventory } from "../../state/inventory-store.ts";
import { CONFIG_MAPS, type StateLocation } from "../../state/location.ts";
import type { AppliedObject } from "../../state/record.ts";
import { readLastApplied, type StateStore, stateStore, type Stored } from "../../state/store.ts";

export interface PublishingStore extends StateStore {
  /** Writes the inventory of the record as it was last saved, unless that is there already. It never fails. */
  publish(unsaved: Stored): Promise<void>;
}

export function publishingStore(location: StateLocation, onProgress: OnProgress): PublishingStore {
  const store = stateStore(location);
  const warn = (error: unknown): undefined => {
    for (const { message } of problemsOf(error)) {
      const consequence = "Without it, a plan by someone who may not read Secrets is out of date.";
      onProgress({ type: "warning", problem: { code: "inventory-not-written", message: `${message} ${consequence}` } });
    }
  };
  // It is asked for while the plan is made, so that an apply with nothing to do takes no longer.
  const finding = findInventory(location).catch(() => undefined);
  let saved: Stored | undefined;
  let applied: AppliedObject[] | undefined;
  let isDeleted = false;

  return {
    ...store,
    write: async (record, previous) => (saved = await store.write(record, previous)),
    async writeObjects(objects) {
      const blob = await store.writeObjects(objects);
      applied = objects;
      return blob;
    },
    async delete() {
      isDeleted = true;
      const found = await findInventory(location);
      if (found) await deleteInventory(location, found.parts).catch(warn);
      await store.delete();
    },
    async publish(unsaved) {
      const [{ record, version }, found] = [saved ?? unsaved, await finding];
      if (isDeleted || !version || !found || found.version === version) return;
      try {
        if (!found.version && !(await mayAddConfigMap(location))) return;
        const last = applied ? undefined : await readLastApplied(location, record);
        const all = applied ?? [...(last?.objects.values() ?? []), ...(last?.hooks ?? [])];
        const { inventoryOf } = await import("../../state/inventory.ts");
        await writeInventory(location, inventoryOf(record, all), version, found.parts);
      } catch (error) {
        warn(error);
      }
    },
  };
}

/** What is left of a quota on ConfigMaps is the stack's before it is the inventory's. */
const SPARE_CONFIG_MAPS = 10;

async function mayAddConfigMap({ cluster, stack: { namespace } }: StateLocation): Promise<boolean> {
  const [isAllowed, quotas = []] = await Promise.all([
    cluster.can("create", { resource: CONFIG_MAPS, namespace }),
    ifAllowed(cluster.list({ resource: QUOTAS, namespace })),
  ]);
  const isTight = (quota: Manifest, name: string): boolean =>
    (amountsOf(dig(quota, "spec.hard")).get(name) ?? Infinity) -
      (amountsOf(dig(quota, "status.used")).get(name) ?? 0) <=
    SPARE_CONFIG_MAPS;
  return isAllowed && !quotas.some((quota) => isTight(quota, "configmaps") || isTight(quota, "count/configmaps"));
}
