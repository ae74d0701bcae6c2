/** The parameters that an ApplicationSet's git generator gives, for folders or for files. */
import { posix } from "node:path";
import { isObject, type Json, type JsonObject, listAt } from "../../object/json.ts";
import { invalid } from "../failure.ts";
import { isTrueAt, parseDocuments, scalarAt } from "../fields.ts";
import { globMatcher } from "../repository/glob.ts";
import { type Tree, type TreeFile, textOf } from "../repository/tree.ts";
import type { Inputs } from "../render/inputs.ts";
import { flatten, normalize } from "./templates.ts";

export function gitParameters(generator: Json, tree: Tree, isGo: boolean, inputs: Inputs): JsonObject[] {
  const prefix = scalarAt(generator, "pathParamPrefix");
  function pathParameters(folder: string, filename?: string): JsonObject {
    const basename = posix.basename(folder);
    const segments = folder.split("/");
    const names = {
      basename,
      basenameNormalized: normalize(basename),
      ...(filename && { filename, filenameNormalized: normalize(filename) }),
    };
    const path = { path: folder, segments, ...names };
    if (isGo) return prefix ? { [prefix]: { path } } : { path };
    const key = prefix ? `${prefix}.path` : "path";
    const indexed = segments.map((segment, index) => [`${key}[${index}]`, segment] as const);
    return Object.fromEntries([[key, folder], ...flatten(names, key), ...indexed]);
  }

  const [directories, files] = [listAt(generator, "directories"), listAt(generator, "files")];
  if (directories.length > 0) {
    const visible = tree.allFolders().filter((folder) => !/(?:^|\/)\./.test(folder));
    return matching(visible, directories, "path").map((folder) => pathParameters(folder));
  }
  if (files.length === 0) throw invalid("invalid-app", "A git generator needs directories or files.");
  return matching([...tree.files.keys()].sort(), files, "text").flatMap((path) => {
    const file = tree.file(path);
    return (file ? objectsIn(inputs.addFile(file)) : []).map((object) => ({
      ...(isGo ? object : Object.fromEntries(flatten(object))),
      ...pathParameters(posix.dirname(path), posix.basename(path)),
    }));
  });
}

/** An exclusion wins, wherever it is listed. Files are matched as `git ls-files` matches them. */
function matching(paths: string[], items: Json[], style: "path" | "text"): string[] {
  const rules = items.map((item) => {
    const pattern = scalarAt(item, "path").replace(/[{}]/g, "\\$&");
    const patterns =
      style === "path"
        ? [pattern.replace(/\*+/g, "*")]
        : [pattern, `${pattern}/*`].map((each) => posix.normalize(each));
    return { isExclusion: isTrueAt(item, "exclude"), tests: patterns.map((each) => globMatcher(each, style)) };
  });
  return paths.filter((path) => {
    const matched = rules.filter(({ tests }) => tests.some((test) => test(path)));
    return matched.length > 0 && !matched.some(({ isExclusion }) => isExclusion);
  });
}

function objectsIn(file: TreeFile): JsonObject[] {
  const objects = [parseDocuments(textOf(file), file.name)[0] ?? {}].flat();
  if (objects.every(isObject)) return objects;
  throw invalid("invalid-app", "A git generator reads this, so it must be a mapping or a list of mappings.", file.name);
}
