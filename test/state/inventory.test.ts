import { hash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inventoryOf } from "../../src/state/inventory.ts";
import { newRecord } from "../../src/state/record.ts";

/** A chart's release whose password is in a Secret, a hook, a URL and a checksum. Every hash of it is made from the password. */
function deployed(password: string, status: "succeeded" | "failed") {
  const of = (part: string) => hash("sha256", part + password);
  const release = {
    namespace: "shop",
    name: "db",
    chart: "db",
    renderedRevision: 1,
    digest: of("release"),
    checksums: { [of("a")]: of("b") },
  };
  const object = (kind: string, name: string, fields: object, annotations = {}) => ({
    manifest: { apiVersion: "v1", kind, metadata: { name, namespace: "shop", annotations }, ...fields },
    release,
  });
  const hook = { events: ["pre-install" as const], weight: 0, deletePolicies: [] };
  const objects = [
    object("Secret", "db", { data: { password: btoa(password) } }, { copy: JSON.stringify({ password }) }),
    object("ConfigMap", "url", { data: { url: `postgres://app:${password}@db` } }),
    object("Pod", "db", {}, { "checksum/config": of("template") }),
    object("ConfigMap", "plain", { data: { size: "1" } }),
  ];
  const refs = objects.map(({ manifest: { kind, metadata } }) => ({
    apiVersion: "v1",
    kind,
    namespace: "shop",
    name: metadata.name,
  }));
  const seed = { apiVersion: "v1", kind: "Secret", name: "seed", events: hook.events, digest: of("hook") };
  const record = {
    ...newRecord(),
    entries: refs.map((ref) => ({
      ...ref,
      manifest: ref.name === "plain" && status === "succeeded" ? "open" : of("manifest"),
      state: ref.name === "plain" ? "open" : of("state"),
      carried: [{ path: ["data", "token"], value: password }],
    })),
    outputs: [{ name: "url", value: password, secret: true }],
    releases: [{ ...release, isInstalled: true, revision: 1, hooks: [seed], upgradeDigests: [of("upgrade")] }],
    history: [
      { revision: 1, status, time: "", by: "", command: "apply", counts: {}, objects: { name: "blob", parts: 1 } },
    ],
  };
  return inventoryOf(record, [...objects, { ...object("Secret", "seed", { stringData: { password } }), hook }]);
}

test("the public inventory is the same whatever the secret is, so no guess can be tried against it", () => {
  const password = fc.stringMatching(/^[A-Z][a-z]{4,12}\d{3}$/);
  fc.assert(
    fc.property(password, password, fc.constantFrom("succeeded", "failed"), (one, other, status) => {
      expect(deployed(one, status)).toEqual(deployed(other, status));
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("an object with no secret in it keeps its hashes, so that a plan can skip it", () => {
  const { entries } = deployed("Hunter222", "succeeded");
  expect(entries.filter(({ manifest }) => manifest).map(({ name }) => name)).toEqual(["plain"]);
});
