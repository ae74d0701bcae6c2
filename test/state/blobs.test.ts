import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringifyJson } from "../../src/object/json.ts";
import { pack, unpack } from "../../src/state/blobs.ts";

const gunzip = (bytes) => execFileSync("gunzip", { input: bytes }).toString();

test("what is packed is the value's JSON", () => {
  const value = fc.oneof(
    fc.array(fc.jsonValue()),
    fc.dictionary(fc.string(), fc.option(fc.jsonValue(), { nil: undefined })),
  );
  fc.assert(
    fc.property(value, (one) => stringifyJson(unpack(pack(one))) === stringifyJson(one)),
    { seed: 1 },
  );
});

test("a large record is packed in pieces, which gunzip joins, and is damaged without its last", () => {
  const entries = Array.from({ length: 20_000 }, (_, index) => ({ name: `é😀-${index}`, count: 2n ** 60n }));
  const record = { formatVersion: 1, entries, history: [] };
  const bytes = pack(record);
  expect(gunzip(bytes)).toBe(stringifyJson(record));
  expect(unpack(bytes)).toEqual(record);

  const lastMember = bytes.lastIndexOf(bytes.subarray(0, 10));
  expect(lastMember).toBeGreaterThan(0);
  expect(unpack(bytes.subarray(0, lastMember))).toBeUndefined();
});
