import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { isObject, type Json, parseJson, stringifyJson, textAt } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { accepted, type StateLocation, RECORD_LABEL, SECRETS, stateAddress, stateName, WRITE } from "./location.ts";
import type { Blob } from "./record.ts";

/** A Secret holds 1 MiB. */
export const PART_BYTES = 900_000;
const PART_TYPE = "leadline/part";

/** How much text is gzipped at a time. A large stack's whole text, with its copies, would be a tenth of an apply's memory. */
const MEMBER_CHARACTERS = 100_000;

/** Gzipped JSON. The format lets one member follow another, and every reader joins them. */
export function pack(value: object): Buffer {
  const members: Buffer[] = [];
  let text = "";
  for (const piece of jsonPieces(value)) {
    if (text.length > MEMBER_CHARACTERS) {
      members.push(gzipSync(text, { level: 4 }));
      text = "";
    }
    text += piece;
  }
  return Buffer.concat([...members, gzipSync(text, { level: 4 })]);
}

/** The text of a value, cut between the entries of its outermost lists. */
function* jsonPieces(value: unknown): Generator<string> {
  if (Array.isArray(value)) {
    yield "[";
    for (const [index, item] of value.entries()) yield (index > 0 ? "," : "") + stringifyJson(item);
    yield "]";
  } else if (isObject(value)) {
    yield "{";
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    for (const [index, [key, member]] of members.entries()) {
      yield `${index > 0 ? "," : ""}${stringifyJson(key)}:`;
      yield* jsonPieces(member);
    }
    yield "}";
  } else yield stringifyJson(value);
}

/** Nothing when the bytes are damaged: gzip has a checksum. */
export function unpack(bytes: Buffer): Json | undefined {
  try {
    return parseJson(gunzipSync(bytes).toString());
  } catch {
    return undefined;
  }
}

export function secretOf({ stack }: Pick<StateLocation, "stack">, name: string, type: string, bytes: Buffer): Manifest {
  const metadata = { name, namespace: stack.namespace, labels: { [RECORD_LABEL]: stack.name } };
  return { apiVersion: "v1", kind: "Secret", metadata, type, data: { gzip: bytes.toString("base64") } };
}

export function bytesOf(secret: Manifest | undefined): Buffer {
  return Buffer.from(textAt(secret, "data.gzip") ?? "", "base64");
}

export function partNames({ name, parts }: Blob): string[] {
  return Array.from({ length: parts }, (_, index) => `${name}.${index}`);
}

/** Parts get names of their own and never change, so a blob is whole from the moment that the head names it. */
export async function writeBlob(location: StateLocation, bytes: Buffer): Promise<Blob> {
  const blob = {
    name: `${stateName(location.stack)}.${randomBytes(6).toString("hex")}`,
    parts: Math.ceil(bytes.length / PART_BYTES),
  };
  await Promise.all(
    partNames(blob).map(async (name, index) => {
      const part = secretOf(location, name, PART_TYPE, bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES));
      const answer = await location.cluster.create(stateAddress(location, SECRETS), part, WRITE);
      // The name is taken only by this same write, when its first reply was lost.
      if (answer.ok || answer.refusal.reason !== "AlreadyExists") accepted(answer, "write the stack's record");
    }),
  );
  return blob;
}

/** Nothing when a part is missing or damaged. */
export async function readBlob(location: StateLocation, blob: Blob): Promise<Json | undefined> {
  const parts = await Promise.all(
    partNames(blob).map((name) => location.cluster.get(stateAddress(location, SECRETS, name))),
  );
  return unpack(Buffer.concat(parts.map(bytesOf)));
}
