import { type Declaration, type Declared, type DeclaredCluster, type Expression, type Origin, placeOf, type Referent } from "../object/declaration.ts";
import { describe, refOf } from "../object/manifest.ts";
import { expressionOf } from "./capture.ts";
import { type Content, contentOf } from "./declare.ts";
import { handleOf, refTo } from "./handle.ts";
import { checkName, checkOptions, referentsAfter } from "./options.ts";
import { here, mistake } from "./place.ts";
import type { ClusterOptions, Scope, StackScope } from "./scope.ts";

/** One run of a program's function. */
export interface Recording extends Required<Omit<Declaration, "stack">> {
  open: boolean;
}

export function stackScope(recording: Recording, target: { namespace: string; env?: string }): StackScope {
  return {
    ...scope(recording, undefined),
    namespace: target.namespace,
    env: target.env,
    cluster(name, options) {
      const origin = enter(recording, "cluster");
      checkUnique(name, "cluster", recording.clusters);
      recording.clusters.push(clusterOf(name, options, origin));
      return scope(recording, name);
    },
    output(name, value) {
      const origin = enter(recording, "output");
      checkUnique(name, "output", recording.outputs);
      recording.outputs.push({ name, value: expressionOf(value, `the output ${name}`, origin), origin });
    },
  };
}

function scope(recording: Recording, cluster: string | undefined): Scope {
  return {
    add(manifest, options = {}) {
      const origin = enter(recording, "add");
      checkOptions(options, "add", ["after"]);
      const declared: Declared = { ...ordered(contentOf(manifest, origin), referentsAfter(options.after)), origin };
      if (cluster) declared.cluster = cluster;
      recording.objects.push(declared);
      return handleOf(declared);
    },
    read(object, options = {}) {
      const origin = enter(recording, "read");
      checkOptions(options, "read", ["after"]);
      const { manifest, after } = ordered(contentOf(object, origin), referentsAfter(options.after));
      const read = { read: refOf(manifest, cluster), origin, ...(after && { after }) };
      recording.reads.push(read);
      return handleOf(read);
    },
  };
}

export function ordered({ manifest, inputs = [], after = [] }: Content, more: Referent[]): Content {
  const all = [...new Set([...more, ...after])];
  return { manifest, ...(inputs.length > 0 && { inputs }), ...(all.length > 0 && { after: all }) };
}

/** The line of a call on `s`. A late call would otherwise be lost, and its object deleted as dropped. */
export function enter(recording: Recording, method: string): Origin {
  if (recording.open) return here();
  const message = `${method}() was called after the stack's function had ended. Await whatever calls it, and do not call it from map().`;
  throw mistake("invalid-program", message);
}

function checkUnique(name: string, method: string, earlier: { name: string; origin: Origin }[]): void {
  checkName(name, method);
  const twin = earlier.find((other) => other.name === name);
  if (!twin) return;
  const message = `The ${method} "${name}" is already declared at ${placeOf(twin.origin)}. Give each its own name.`;
  throw mistake(`duplicate-${method}`, message);
}

function clusterOf(name: string, options: ClusterOptions, origin: Origin): DeclaredCluster {
  checkOptions(options, "cluster", ["context", "kubeconfig", "trusted"]);
  const { context, kubeconfig, trusted } = options;
  const refuse = (fault: string): never => {
    throw mistake("invalid-program", `The cluster "${name}" ${fault}`);
  };
  if (context !== undefined && typeof context !== "string") refuse("needs a plain string as its context.");
  if (!context && kubeconfig === undefined) refuse("needs a context or a kubeconfig.");
  if (trusted !== undefined && typeof trusted !== "boolean") refuse("takes true or false for trusted.");
  if (typeof kubeconfig === "string" && !kubeconfig.includes("clusters")) {
    refuse('needs the text of a kubeconfig. For a file, pass readFileSync(path, "utf8").');
  }
  const cluster: DeclaredCluster = { name, origin, ...(context && { context }), ...(trusted && { trusted }) };
  if (kubeconfig === undefined) return cluster;
  return { ...cluster, kubeconfig: expressionOf(kubeconfig, `the kubeconfig of ${name}`, origin) };
}

/** Refuses a reference to what the declaration lacks: a dropped object, or one of another run. */
export function checkReferents({ objects, reads, clusters, outputs }: Recording): void {
  const known = new Set<Referent>([...objects, ...reads]);
  const check = (origin: Origin, used: Referent[]): void => {
    const stranger = used.find((referent) => !known.has(referent));
    if (!stranger) return;
    const message = `This refers to ${describe(refTo(stranger))}, which was dropped or belongs to another stack. To use an object that this stack does not hold, use read().`;
    throw mistake("unknown-referent", message, origin);
  };
  const sourcesOf = (value?: Expression): Referent[] => value?.sources.map(({ from }) => from) ?? [];
  for (const { origin, after = [], inputs = [] } of objects) {
    check(origin, [...after, ...inputs.flatMap(({ value }) => sourcesOf(value))]);
  }
  for (const { origin, after = [] } of reads) check(origin, after);
  for (const { origin, kubeconfig } of clusters) check(origin, sourcesOf(kubeconfig));
  for (const { origin, value } of outputs) check(origin, sourcesOf(value));
}
