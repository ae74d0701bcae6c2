/** Bundles the command and the library into `dist/`, with the library's type declarations. */
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: { cli: "src/cli/main.ts", index: "src/index.ts" },
  outdir: "dist",
  bundle: true,
  // Each command is its own chunk, so a run loads only what it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.20",
  external: Object.keys(manifest.dependencies),
  // Bundled CommonJS dependencies call `require` for Node's own modules.
  banner: {
    js: 'import { createRequire as __require_from } from "node:module"; const require = __require_from(import.meta.url);',
  },
  logLevel: "warning",
});
chmodSync("dist/cli.js", 0o755);
execFileSync(process.execPath, [join("node_modules", "typescript", "bin", "tsc"), "-p", "tsconfig.types.json"], {
  stdio: "inherit",
});
