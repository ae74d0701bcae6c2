import { cacheFolder } from "../cluster/cache-folder.ts";
import type * as commands from "./run.ts";

/** The hash of `commands.cjs`, which the build fills in. */
declare const BUILD: string;

// An `import` of one of Node's modules loads every lazy part of it as well.
const builtin = process.getBuiltinModule;

/**
 * Loads the bundled commands with the bytecode that V8 made of them on an earlier run of the same command. Reading and
 * compiling them is otherwise half of a small plan's time. Node 20 has no compile cache of its own.
 */
export function loadCommands(command = ""): typeof commands {
  const { dirname, join } = builtin("node:path");
  const file = join(dirname(builtin("node:url").fileURLToPath(import.meta.url)), "commands.cjs");
  // Bytecode keeps the name of its file, by which a stack trace tells Leadline's frames from a program's.
  const install = `${BUILD}-${builtin("node:zlib").crc32(file).toString(16)}-`;
  const name = `${install}${process.version}-${process.arch}-${/^[a-z]{1,12}$/.test(command) ? command : "other"}`;
  const cache = join(cacheFolder(), "bytecode", name);

  const cachedData = readBytecode(cache);
  const source = `(function (module, require, __filename) {${builtin("node:fs").readFileSync(file, "utf8")}\n})`;
  const script = new (builtin("node:vm").Script)(source, { filename: file, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.once("exit", (status) => status !== 1 && writeBytecode(cache, script.createCachedData(), install));
  }
  const module = { exports: {} };
  (script.runInThisContext() as (...scope: unknown[]) => void)(
    module,
    builtin("node:module").createRequire(file),
    file,
  );
  return module.exports as typeof commands;
}

/** V8 trusts what it is given, so the file starts with a checksum. */
function readBytecode(path: string): Buffer | undefined {
  try {
    const bytes = builtin("node:fs").readFileSync(path);
    return bytes.readUInt32BE() === builtin("node:zlib").crc32(bytes.subarray(4)) ? bytes.subarray(4) : undefined;
  } catch {
    return undefined;
  }
}

/** Also clears out what is a day old and of another build or place, whose name does not start with `install`. */
function writeBytecode(path: string, bytecode: Buffer, install: string): void {
  const [fs, { dirname, join }] = [builtin("node:fs"), builtin("node:path")];
  const sum = Buffer.alloc(4);
  sum.writeUInt32BE(builtin("node:zlib").crc32(bytecode));
  try {
    const folder = dirname(path);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.writeFileSync(`${path}.${process.pid}`, Buffer.concat([sum, bytecode]));
    fs.renameSync(`${path}.${process.pid}`, path);
    const others = fs.readdirSync(folder).filter((name) => !name.startsWith(install));
    for (const old of others.map((name) => join(folder, name))) {
      if (fs.statSync(old).mtimeMs < Date.now() - 86_400_000) fs.rmSync(old);
    }
  } catch {
    // A cache that cannot be written costs only time.
  }
}
