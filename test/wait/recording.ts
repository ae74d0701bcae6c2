/** What the real node's API server said during a rollout, a line for each change. */
import { readFileSync, writeFileSync } from "node:fs";
import { entries, equal, isObject, type Json, own } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";

export interface Change {
  /** Milliseconds since the write that is waited for. What was there before it is at 0. */
  at: number;
  type: "changed" | "deleted";
  object: Manifest;
}

/** The first change is the answer to the write. */
export type Recording = [Change, ...Change[]];

/** A line holds a merge patch on the object's previous line, which keeps a recording short enough to read. */
type Line = [at: number, type: Change["type"], key: string, patch: Json];

const fileOf = (name: string): URL => new URL(`fixtures/${name}.jsonl`, import.meta.url);

export function writeRecording(name: string, changes: Change[]): void {
  const known = new Map<string, Json>();
  const lines = changes.map(({ at, type, object }): Line => {
    const key = `${object.kind}/${object.metadata.name}`;
    const patch = difference(known.get(key), object);
    known.set(key, object);
    return [at, type, key, patch];
  });
  writeFileSync(fileOf(name), lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

export function readRecording(name: string): Recording {
  const known = new Map<string, Json>();
  const lines = readFileSync(fileOf(name), "utf8").trim().split("\n");
  return lines.map((line) => {
    const [at, type, key, patch] = JSON.parse(line) as Line;
    const object = merge(known.get(key), patch) as Manifest;
    known.set(key, object);
    return { at, type, object };
  }) as Recording;
}

function difference(before: Json | undefined, after: Json): Json {
  if (!isObject(before) || !isObject(after)) return after;
  const dropped = entries(before).filter(([key]) => own(after, key) === undefined);
  const changed = entries(after).filter(([key, value]) => !equal(own(before, key), value));
  return Object.fromEntries([
    ...dropped.map(([key]) => [key, null]),
    ...changed.map(([key, value]) => [key, difference(own(before, key), value)]),
  ]);
}

export function merge(before: Json | undefined, patch: Json): Json {
  if (!isObject(patch)) return patch;
  const merged = Object.fromEntries(entries(before));
  for (const [key, value] of entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = merge(merged[key], value);
  }
  return merged;
}
