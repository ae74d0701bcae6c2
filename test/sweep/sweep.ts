import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { connect } from "../../src/cluster/connect.ts";
import { apply, plan } from "../../src/index.ts";
import type { Sandbox } from "../../src/sandbox/start.ts";
import { countEdits } from "./edits.ts";
import { CHANGES_PER_OBJECT, generateHistory } from "./history.ts";
import { deployBatch, type Verdict } from "./batch.ts";
import { randomFrom } from "./random.ts";
import { prepareCluster, kindsOf, type SweptKind } from "./seeds.ts";
import { sweptStack, type Tool } from "./stack.ts";

export interface SweepOptions {
  seed: number;
  /** About how many changes to generate, over all kinds. */
  count: number;
  /** Every kind that can be written, by default. */
  kinds?: string[];
  tool?: Tool;
  /** How many objects share a stack. */
  stackSize?: number;
  onBatch?(verdicts: Verdict[]): void;
}

/** Of each object's changes, a few are refused or turn out to change nothing. */
const EFFECTIVE_CHANGES = CHANGES_PER_OBJECT * 0.92;

/** Sweeps a sandbox that has no controllers, and that nothing else uses. */
export async function sweep(
  sandbox: Sandbox,
  options: SweepOptions,
): Promise<{ verdicts: Verdict[]; unseeded: string[] }> {
  const { seed, count, tool = { plan, apply }, stackSize = 100 } = options;
  const cluster = await connect({ kubeconfig: sandbox.kubeconfig });
  try {
    await prepareCluster(cluster);
    const { kinds, unseeded } = await kindsOf(cluster, options.kinds);
    const total = kinds.reduce((sum, kind) => sum + weightOf(kind), 0);
    const wanted = kinds.flatMap((kind) =>
      Array.from({ length: Math.ceil((count * weightOf(kind)) / total / EFFECTIVE_CHANGES) }, (_, index) => ({
        kind,
        index,
      })),
    );
    const verdicts: Verdict[] = [];
    for (let start = 0; start < wanted.length; start += stackSize) {
      const chosen = wanted.slice(start, start + stackSize);
      const histories = await pLimit(16).map(chosen, ({ kind, index }) => generateHistory(cluster, kind, seed, index));
      const editRound = 1 + ((seed + start / stackSize) % CHANGES_PER_OBJECT);
      const batch = await deployBatch(
        sweptStack(tool, sandbox, cluster, `sweep-${randomUUID()}`, histories),
        histories,
        editRound,
      );
      verdicts.push(...batch);
      options.onBatch?.(batch);
    }
    return { verdicts, unseeded };
  } finally {
    cluster.close();
  }
}

/** A kind with more to change gets more changes, but not so many that the small ones get none. */
function weightOf({ seeds, schema }: SweptKind): number {
  const source = { random: randomFrom(""), index: 0 };
  return Math.sqrt(
    seeds.reduce((sum, seed) => sum + countEdits({ ...seed, metadata: { name: "" } }, schema, source), 0),
  );
}

/** The verdicts that count as a change: the server took an update, or it took a replace to get there. */
export function isChange({ outcome }: Verdict): boolean {
  return outcome === "update" || outcome === "replace";
}
