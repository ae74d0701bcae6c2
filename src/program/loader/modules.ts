import { readFileSync, realpathSync } from "node:fs";
import { dirname, extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import { createJiti, type Jiti } from "jiti";
import { parseJson } from "../../object/json.ts";
import { messageOf } from "../../object/problem.ts";
import { here, mistake, shownPath } from "../place.ts";
import { cacheFolder } from "./cache.ts";

interface Module {
  exports: unknown;
}

/** What jiti leaves in the exports of a file that it could not parse. */
interface ParseFailure {
  line: number;
  message: string;
}

const OWN_FILE = /\.([cm]?[jt]s|json)$/;
/** The names that jiti's output expects. */
const PARAMETERS = "exports, require, module, __filename, __dirname, jitiImport, jitiESMResolve";

/**
 * Runs a file and the project's files that it imports, all afresh.
 *
 * jiti transpiles, caches and resolves, and loads packages. The project's own files are evaluated here, because jiti
 * hands JavaScript and JSON to Node, which keeps them for the life of the process and cannot find "leadline".
 */
export async function importModule(entry: string, api: object): Promise<Module> {
  const leadline = { __esModule: true, ...api };
  const jiti = createJiti(entry, { fsCache: cacheFolder(), virtualModules: { leadline }, interopDefault: false });
  const modules = new Map<string, Module>();

  const evaluate = (file: string, async: boolean): { module: Module; done?: unknown } => {
    const loaded = modules.get(file);
    if (loaded) return { module: loaded };
    const module: Module = { exports: {} };
    modules.set(file, module);
    const source = readSource(file);
    if (extname(file) === ".json") return { module: Object.assign(module, { exports: readJson(source, file) }) };

    const load = (id: string, wait: boolean): unknown => {
      if (id === "leadline") return leadline;
      const path = locate(jiti, id, file, wait);
      if (!OWN_FILE.test(path) || path.split(/[\\/]/).includes("node_modules")) {
        return wait ? jiti.import(path).then(asModule) : jiti(path);
      }
      const { module: imported, done } = evaluate(realpathSync(path), wait);
      return wait ? Promise.resolve(done).then(() => imported.exports) : imported.exports;
    };
    const resolveUrl = (id: string): string => jiti.esmResolve(id, { parentURL: pathToFileURL(file) });
    const require = Object.assign((id: string) => load(id, false), {
      resolve: (id: string) => locate(jiti, id, file, false),
    });
    const code = transpile(jiti, source, file, async);
    const run = runInThisContext(`(${async ? "async " : ""}function (${PARAMETERS}) { ${code}\n})`, {
      filename: file,
    }) as (...args: unknown[]) => unknown;
    const importing = async (id: string | URL): Promise<unknown> => load(String(id), true);
    return { module, done: run(module.exports, require, module, file, dirname(file), importing, resolveUrl) };
  };

  const { module, done } = evaluate(entry, true);
  await done;
  return module;
}

/** Marks a native module's namespace, so that a default import takes its `default` and not the whole of it. */
function asModule(namespace: unknown): unknown {
  if (Object.prototype.toString.call(namespace) !== "[object Module]") return namespace;
  const { default: main } = namespace as { default?: unknown };
  // Node finds only some of a CommonJS package's exports, and puts all of them in `default`.
  const all = typeof main === "object" || typeof main === "function" ? main : undefined;
  const compiled = all && "__esModule" in all && "default" in all;
  return { ...all, ...(namespace as object), ...(compiled && { default: all.default }), __esModule: true };
}

function readSource(file: string): string {
  try {
    const bytes = readFileSync(file);
    return new TextDecoder(bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8").decode(bytes);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const message = missing ? "There is no such file." : `It cannot be read: ${messageOf(error)}`;
    throw mistake(missing ? "source-not-found" : "source-unreadable", message, { file: shownPath(file) });
  }
}

function readJson(source: string, file: string): unknown {
  try {
    return parseJson(source);
  } catch (error) {
    // The parser's message may quote the file, which may hold secrets.
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position === undefined ? undefined : source.slice(0, Number(position)).split("\n").length;
    throw mistake("program-syntax", "This is not valid JSON.", { file: shownPath(file), line });
  }
}

/** The output keeps every statement on its line, so a stack trace needs no source map. */
function transpile(jiti: Jiti, source: string, file: string, async: boolean): string {
  const code = jiti.transform({ source, filename: file, ts: /\.[cm]?ts$/.test(file), async, retainLines: true });
  const failure = /^exports\.__JITI_ERROR__ = (.*)/s.exec(code)?.[1];
  if (failure === undefined) return code;
  const { line, message } = JSON.parse(failure) as ParseFailure;
  throw mistake("program-syntax", `Syntax error: ${message.trim()}`, {
    file: shownPath(file),
    line: line || undefined,
  });
}

/** A path, or the name of one of Node's own modules. */
function locate(jiti: Jiti, id: string, importer: string, async: boolean): string {
  const options = { parentURL: pathToFileURL(importer), try: true, conditions: ["node", async ? "import" : "require"] };
  // Reading tsconfig.json takes time, so its `paths` are tried last.
  const url =
    createJiti(importer, { fsCache: false }).esmResolve(id, options) ??
    createJiti(importer, { fsCache: false, tsconfigPaths: true }).esmResolve(id, options);
  if (url) return url.startsWith("file:") ? fileURLToPath(url) : url;
  const wayOut = id.startsWith(".") ? "Check the path." : "Install it in the program's project.";
  throw mistake("module-not-found", `Cannot find "${id}". ${wayOut}`, here());
}
