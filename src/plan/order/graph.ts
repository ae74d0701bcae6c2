/** The order of a deploy. This is the one file that adds edges, so no cycle can get in. */
import { groupBy } from "../../object/group.ts";
import { keptIn } from "../../object/lazy.ts";
import type { ProblemCode } from "../../object/problem-code.ts";

/** How far an object must have come before the next is written. */
export type Milestone =
  /** Written, failed or skipped. */
  | "attempted"
  | "written"
  /** Written or deleted, and taken up by the server's admission, which follows a moment later. */
  | "enforced"
  /** `ready` for an apply that waits, and `written` otherwise. */
  | "available"
  | "ready"
  /** Deleted to make way. That is the last thing before the next write, once the server would take that. */
  | "gone";

/** `first` and `then` are keys. */
export interface Edge {
  readonly first: string;
  readonly then: string;
  readonly until: Milestone;
  /** An edge that would close a cycle is left out. If it is required, that refuses the plan. */
  readonly required: boolean;
  /** A clause for the message about a cycle. */
  readonly why: string;
  /** That problem's code, where it is not `cycle`. */
  readonly code?: ProblemCode;
}

export interface Graph {
  /** What each object waits for. These edges never form a cycle. */
  readonly edgesTo: ReadonlyMap<string, readonly Edge[]>;
  /** The objects that something waits for. */
  readonly awaited: ReadonlySet<string>;
  /** For each required edge that was left out: that edge, and the others of its cycle, each the wait of the one before. */
  readonly cycles: readonly Edge[][];
}

export const EMPTY_GRAPH: Graph = { edgesTo: new Map(), awaited: new Set(), cycles: [] };

export function edge(first: string, then: string, why: string, more?: Partial<Edge>): Edge {
  // oxlint-disable-next-line unicorn/no-thenable -- It is a key, and no function.
  return { first, then, until: "written", required: false, why, ...more };
}

/** The graph with these edges, which are tried in their order. */
export function addEdges(graph: Graph, edges: readonly Edge[]): Graph {
  if (edges.length === 0) return graph;
  const edgesTo = new Map([...graph.edgesTo].map(([key, some]) => [key, [...some]]));
  const [awaited, cycles] = [new Set(graph.awaited), [...graph.cycles]];
  const grown = { edgesTo, awaited, cycles };
  for (const one of edges) {
    const back = one.first === one.then ? [] : pathBetween(grown, one.then, one.first);
    if (back && one.required) cycles.push([one, ...back]);
    if (back) continue;
    keptIn(edgesTo, one.then, () => []).push(one);
    awaited.add(one.first);
  }
  return grown;
}

/** Whether `first` comes before `then`, directly or by way of others. */
export function precedes(graph: Graph, first: string, then: string): boolean {
  return pathBetween(graph, first, then) !== undefined;
}

/** All that an object waits for, directly or by way of others. */
export function predecessorsOf({ edgesTo }: Graph, key: string): Set<string> {
  const found = new Set(edgesTo.get(key)?.map(({ first }) => first));
  for (const one of found) for (const { first } of edgesTo.get(one) ?? []) found.add(first);
  return found;
}

/** The edges by which `then` waits for `first`, starting from `then`. A chain may be too long to recurse along. */
function pathBetween({ edgesTo, awaited }: Graph, first: string, then: string): Edge[] | undefined {
  if (!awaited.has(first)) return undefined;
  const reachedBy = new Map<string, Edge | undefined>([[then, undefined]]);
  for (const key of reachedBy.keys()) {
    for (const one of edgesTo.get(key) ?? []) if (!reachedBy.has(one.first)) reachedBy.set(one.first, one);
    if (reachedBy.get(first)) break;
  }
  const path: Edge[] = [];
  for (let one = reachedBy.get(first); one; one = reachedBy.get(one.then)) path.push(one);
  return path.length > 0 ? path.reverse() : undefined;
}

/** The objects that wait for any of these, directly or by way of others, and these themselves. */
export function withFollowers({ edgesTo }: Graph, keys: Iterable<string>): Set<string> {
  const found = new Set(keys);
  const edgesFrom = groupBy(found.size > 0 ? [...edgesTo.values()].flat() : [], ({ first }) => first);
  for (const key of found) for (const { then } of edgesFrom.get(key) ?? []) found.add(then);
  return found;
}
