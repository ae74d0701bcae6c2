/**
 * Starts the real node, runs the built command against it, and takes it down again.
 *
 *     npm run test:real-node                        everything
 *     npm run test:real-node -- -t crash            arguments for vitest
 *     npm run test:real-node -- --record [NAME...]  records the scenarios for `npm test` instead
 */
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const NODE = fileURLToPath(new URL("node.sh", import.meta.url));
const ROOT = fileURLToPath(new URL("../..", import.meta.url));

function succeeds(program: string, ...args: string[]): boolean {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: "inherit" });
  if (error) console.error(`Could not run ${program}: ${error.message}`);
  return status === 0;
}

const args = process.argv.slice(2);
const inside =
  args[0] === "--record"
    ? ["node_modules/.bin/jiti", "test/real-node/record.ts", ...args.slice(1)]
    : ["node_modules/.bin/vitest", "run", "--config", "test/real-node/vitest.config.ts", ...args];

// A node that is already up is someone else's, and must not be taken down.
if (!succeeds(NODE, "check") || !succeeds("npm", "run", "--silent", "build")) process.exit(1);

// Ctrl-C ends the child that is running. This process stays, to take the node down.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
const passed = succeeds(NODE, "up") && succeeds(NODE, "run", ...inside);
process.exitCode = succeeds(NODE, "down") && passed ? 0 : 1;
