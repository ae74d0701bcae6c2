/** The ConfigMaps that hold a stack's inventory. `leadline.NAME` has all of it, unless that is too large for one. */
import { ifAllowed, RefusedError } from "../cluster/status.ts";
import { numberAt, own, textAt } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import { pack, PART_BYTES, unpack } from "./blobs.ts";
import { accepted, CONFIG_MAPS, RECORD_LABEL, stateAddress, type StateLocation, stateName, WRITE } from "./location.ts";
import { RECORD_FORMAT, type StackRecord } from "./record.ts";
import { areAppliedObjects, isRecord } from "./shape.ts";
import { readRecord, type Stored } from "./store.ts";

/** The `resourceVersion` of the record that it was made from, and how many ConfigMaps it takes. */
const MADE_FROM = "leadline/record-version";
const PARTS = "leadline/parts";

function partAddress(location: StateLocation, index: number) {
  return stateAddress(location, CONFIG_MAPS, `${stateName(location.stack)}${index > 0 ? `.part.${index}` : ""}`);
}

const annotationOf = (part: Manifest | undefined, key: string) => part?.metadata.annotations?.[key];
const partsOf = (head: Manifest | undefined): number => Math.min(Number(annotationOf(head, PARTS)) || 0, 1000);

/** The record, or its inventory for a user who may not read that. With neither, it throws that it may not be read. */
export function readRecordOrInventory(location: StateLocation): Promise<Stored> {
  return readRecord(location).catch(async (error: unknown) => {
    const inventory = error instanceof RefusedError && error.refusal.status === 403 && (await readInventory(location));
    if (inventory) return inventory;
    throw error;
  });
}

export async function readInventory(location: StateLocation, isRetry = false): Promise<Stored | undefined> {
  const head = await ifAllowed(location.cluster.get(partAddress(location, 0)));
  const version = annotationOf(head, MADE_FROM);
  if (!head || !version) return undefined;
  const rest = Array.from({ length: partsOf(head) - 1 }, (_, index) =>
    location.cluster.get(partAddress(location, index + 1)),
  );
  const parts = [head, ...(await Promise.all(rest))];
  const record = unpack(
    Buffer.concat(parts.map((part) => Buffer.from(textAt(part, "binaryData.gzip") ?? "", "base64"))),
  );
  if (isRecord(record) && areAppliedObjects(own(record, "applied"))) return { record: distrusted(record), version };
  // An apply may have been between two parts.
  if (!isRetry) return readInventory(location, true);
  const name = `The stack's inventory, ConfigMap ${location.stack.namespace}/${head.metadata.name},`;
  throw new LeadlineError(
    (numberAt(record, "formatVersion") ?? 0) > RECORD_FORMAT
      ? { code: "record-too-new", message: `${name} is of a newer format. Upgrade Leadline.` }
      : { code: "record-damaged", message: `${name} is damaged. Delete it, and the next apply writes it again.` },
  );
}

/** More people may write a ConfigMap than a Secret. None of them may have a reader run a kubeconfig's programs. */
function distrusted(record: StackRecord): StackRecord {
  const clusters = record.clusters.map(({ reach, ...cluster }) => ({
    ...cluster,
    reach: reach && "from" in reach ? { ...reach, trusted: false } : reach,
  }));
  return { ...record, clusters };
}

/** What is there, for one who is about to write or delete it. It is nothing where that user may not read ConfigMaps. */
export async function findInventory(location: StateLocation) {
  const found = await ifAllowed(
    location.cluster.get(partAddress(location, 0), { metadataOnly: true }).then((head) => ({ head })),
  );
  // A ConfigMap of that name that is someone else's stays as it is.
  if (!found || (found.head && found.head.metadata.labels?.[RECORD_LABEL] !== location.stack.name)) return undefined;
  return { version: annotationOf(found.head, MADE_FROM), parts: partsOf(found.head) };
}

/** Writes it in place of one that had so many `parts`. */
export async function writeInventory(location: StateLocation, record: StackRecord, version: string, parts: number) {
  const bytes = pack(record);
  const count = Math.ceil(bytes.length / PART_BYTES);
  for (let index = count - 1; index >= 0; index--) {
    const at = partAddress(location, index);
    const metadata = {
      name: at.name,
      namespace: at.namespace,
      labels: { [RECORD_LABEL]: location.stack.name },
      annotations: { [MADE_FROM]: version, [PARTS]: `${count}` },
    };
    const gzip = bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES).toString("base64");
    const body = { apiVersion: "v1", kind: "ConfigMap", metadata, binaryData: { gzip } };
    const [first, second] = index < parts ? (["update", "create"] as const) : (["create", "update"] as const);
    const answer = await location.cluster[first](at, body, WRITE);
    const isOther = !answer.ok && [404, 409].includes(answer.refusal.status);
    accepted(isOther ? await location.cluster[second](at, body, WRITE) : answer, "write the stack's inventory");
  }
  await deleteInventory(location, parts, count);
}

export async function deleteInventory(location: StateLocation, parts: number, from = 0): Promise<void> {
  for (let index = parts - 1; index >= from; index--) {
    const answer = await location.cluster.delete(partAddress(location, index), {});
    if (answer.ok || answer.refusal.status !== 404) accepted(answer, "delete the stack's inventory");
  }
}
