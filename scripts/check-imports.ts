/**
 * Holds `src/` to its layers, where a file imports only from its own layer and those after it, and refuses any cycle
 * between files. An import of types alone, and a lazy one, count like any other.
 */
import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";

const LAYERS =
  "cli report index.ts operations gitops migrate rehearsal sandbox saved-plan apply plan program source state cluster io kinds object".split(
    " ",
  );
const PURE = new Set(["kinds", "object"]);

const layerOf = (file: string): string => file.split("/")[0] ?? "";
const files = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => name.replaceAll(sep, "/"));
const imports = new Map<string, string[]>();
const faults: string[] = [];

for (const file of files) {
  const layer = layerOf(file);
  if (!LAYERS.includes(layer)) faults.push(`src/${file} is in no layer`);
  const imported: string[] = [];
  imports.set(file, imported);
  for (const [, target = ""] of readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |import\(?)\s*"([^"]+)"/g)) {
    if (target.startsWith("node:") && target !== "node:crypto" && PURE.has(layer)) {
      faults.push(`src/${file} imports ${target}, but ${layer}/ is pure`);
    }
    if (!target.startsWith(".") || target.endsWith(".json")) continue;
    const other = posix.join(posix.dirname(file), target);
    imported.push(other);
    if (LAYERS.indexOf(layerOf(other)) < LAYERS.indexOf(layer))
      faults.push(`src/${file} imports ${target} from above it`);
  }
}

const visited = new Set<string>();

/** A walk in depth meets every cycle as an import of a file that is on its own `path`. */
function findCycles(file: string, path: string[]): void {
  if (path.includes(file)) faults.push(`import cycle: ${[...path.slice(path.indexOf(file)), file].join(" -> ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const next of new Set(imports.get(file))) findCycles(next, [...path, file]);
}

for (const file of files) findCycles(file, []);

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
