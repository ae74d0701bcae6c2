/** From the options of a plan to its file, and back to the options of an apply, which may run in another place. */
import { existsSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import * as v from "valibot";
import type { StackId } from "../object/managers.ts";
import { LeadlineError } from "../object/problem.ts";
import type { Stack } from "../program/stack.ts";
import type { HelmOptions } from "../source/options.ts";
import { type Request, RequestShape } from "./file.ts";

/** The options of a plan or an apply, as far as a saved plan has a say in them. */
export type RequestOptions = Partial<Omit<Request, "sources" | "helm">> & {
  sources?: (string | Stack)[];
  helm?: HelmOptions;
};

/** `path` is the file's. Paths within the working directory are kept relative to it, so that they move with it. */
export function requestOf(
  options: RequestOptions,
  { cwd, stack }: { cwd: string; stack: StackId },
  path: string,
): Request {
  const portable = (given: string): string => {
    const inner = isAbsolute(given) ? relative(cwd, given) : undefined;
    const isWithin = inner !== undefined && !inner.startsWith("..") && !isAbsolute(inner);
    return (isWithin ? `./${inner}` : given).replaceAll(sep, "/");
  };
  const sources = options.sources?.map((source) => {
    if (typeof source === "string") return portable(source);
    const message = "A saved plan reads its sources again, so each must be a path. Give the program's file.";
    throw new LeadlineError({ code: "unsavable-plan", message });
  });
  return v.parse(RequestShape, {
    ...options,
    cwd,
    cwdFromPlan: relative(dirname(path), cwd).replaceAll(sep, "/") || ".",
    stack: stack.name,
    namespace: stack.namespace,
    sources,
    project: options.project && portable(options.project),
    helm: options.helm && { ...options.helm, values: options.helm.values?.map(portable) },
  });
}

export function optionsOf<T extends RequestOptions>(request: Request, given: T, file: string): T {
  refuseOthers(request, given, file);
  const here = resolve(given.cwd ?? ".");
  const place = given.sources?.length
    ? { sources: given.sources, cwd: here }
    : { cwd: folderOfSources(request, [here, resolve(here, dirname(file), request.cwdFromPlan), request.cwd]) };
  return { ...given, ...request, ...place, ...accessOf(request, given, here) };
}

function refuseOthers(request: Request, given: RequestOptions, file: string): void {
  const names = ["stack", "namespace", "env", "adopt", "forceConflicts", "removeAdded"] as const;
  const lists = ["images", "kustomizeFlags", "replace", "targets", "adoptFrom"] as const;
  const isOther =
    (given.hooks === false && request.hooks !== false) ||
    names.some((name) => given[name] && given[name] !== request[name]) ||
    lists.some((name) => given[name]?.length && given[name].join() !== request[name]?.join());
  if (isOther) throw conflicting(file);
}

/** `request` is decrypted. The plan's own files of values may be named again, by any path. */
export function refuseOtherHelm({ helm }: Request, given: HelmOptions = {}, file: string): void {
  const names = ["set", "setString", "setJson", "setFile", "version", "repo", "release"] as const;
  const isOther = names.some((name) => given[name]?.length && String(given[name]) !== String(helm?.[name]));
  const addsFlag = (["skipCrds", "dropUnknownFields"] as const).some((name) => given[name] && !helm?.[name]);
  if (isOther || addsFlag || (given.values?.length ?? 0) > (helm?.values?.length ?? 0)) throw conflicting(file);
}

function conflicting(file: string): LeadlineError {
  const message = "A saved plan says what to do, and to which stack. Leave out the other flags, or make a new plan.";
  return new LeadlineError({ code: "conflicting-options", message, source: file });
}

/** The first of the folders that has the most of the plan's files. The fingerprint tells whether they are the same ones. */
function folderOfSources({ sources = [], project, helm }: Request, folders: [string, ...string[]]): string {
  const paths = [...sources, project ?? "leadline.yaml", ...(helm?.values ?? [])];
  const count = (folder: string): number => paths.filter((path) => existsSync(resolve(folder, path))).length;
  return folders.reduce((best, folder) => (count(folder) > count(best) ? folder : best));
}

/** Another job has its own kubeconfig. Whichever way is taken, the fingerprint says which cluster it must lead to. */
function accessOf(request: Request, given: RequestOptions, here: string): RequestOptions {
  const { context, sandbox } = given;
  if (given.kubeconfig || sandbox)
    return { kubeconfig: given.kubeconfig && resolve(here, given.kubeconfig), context, sandbox };
  const saved = request.kubeconfig && resolve(request.cwd, request.kubeconfig);
  // A context of a kubeconfig that is not here means nothing in the one that is.
  if (saved && !existsSync(saved)) return { kubeconfig: undefined, context };
  return { kubeconfig: saved, ...(context && { context, sandbox: undefined }) };
}
