import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { plan } from "../../src/index.ts";
import { scratchFolder } from "../support/run.ts";

test("a snapshot of format 1 opens, and shows an untouched stack as unchanged", async () => {
  const cwd = scratchFolder();
  writeFileSync(
    join(cwd, "k.yaml"),
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: blue}}",
  );
  const snapshot = fileURLToPath(new URL("fixtures/format-1.snapshot", import.meta.url));
  expect(await plan({ cwd, sources: ["k.yaml"], stack: "shop", snapshot })).toMatchObject({
    namespace: "fixture",
    cluster: { context: "prod", server: "https://prod.example.com", version: "v1.34.3" },
    revision: 1,
    changes: [{ name: "settings", action: "unchanged", verified: true }],
    problems: [],
  });
});
