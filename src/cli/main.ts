#!/usr/bin/env node
import manifest from "../../package.json" with { type: "json" };

// Nothing else is loaded for the version, which scripts ask for often.
if (process.argv.length === 3 && process.argv[2] === "--version") console.log(manifest.version);
else await (await import("./run.ts")).run(process.argv.slice(2), manifest.version);
