import { createWaiter } from "../apply/wait/waiter.ts";
import { NAMESPACES, namespaceRef } from "../kinds/namespace.ts";
import type { Declaration, Read, Referent } from "../object/declaration.ts";
import { keyOf } from "../object/manifest.ts";
import { problemsOf } from "../object/problem.ts";
import { referentRef } from "../plan/links.ts";
import { readObjects, readRecord, type Stored } from "../state/store.ts";
import { declareFor, recalled } from "./declaration.ts";
import { deploy } from "./deploy.ts";
import type { ApplyResult, DestroyOptions } from "./options.ts";
import { type Session, withSession } from "./session.ts";

/** Deletes every object of a stack, those in other clusters first, and then its record. It fails as `apply` does. */
export function destroy(options: DestroyOptions = {}): Promise<ApplyResult> {
  return withSession(options, async (session) => {
    const declare = (stored: Stored): Promise<Declaration> => nothingBut(session, stored, options);
    const result = await deploy(
      session,
      await readRecord(session),
      { command: "destroy", occasion: "delete", declare },
      options,
    );
    const own = namespaceRef(session.stack.namespace);
    // The lock goes with the stack's own Namespace, so that is waited for only after the lock is given up.
    if (
      options.wait !== false &&
      result.plan.changes.some((change) => keyOf(change) === keyOf(own) && change.action === "delete")
    ) {
      const { signal = new AbortController().signal, timeoutMs = 300_000, onProgress = () => {} } = options;
      const waiter = createWaiter(session.cluster, { signal, timeoutMs, onProgress });
      const at = { resource: NAMESPACES, name: own.name };
      const live = await session.cluster.get(at);
      if (live?.metadata.deletionTimestamp)
        await waiter.gone(at, live.metadata.uid ?? "", own).finally(() => waiter.close());
    }
    return result;
  });
}

/** Declares no objects: only the delete hooks, and the ways to the stack's other clusters. */
async function nothingBut(session: Session, { record }: Stored, options: DestroyOptions): Promise<Declaration> {
  const last = record.history.findLast(({ objects }) => objects);
  const applied = last ? await readObjects(session, last).catch((error: unknown) => (problemsOf(error), [])) : [];
  const remembered = recalled(
    record,
    applied.filter(({ hook }) => hook?.events.some((event) => event.endsWith("-delete"))),
    "the record",
  );
  if (!session.program || record.clusters.every(({ reach }) => reach)) return remembered;

  const { clusters = [] } = await declareFor(session, options, async () => true);
  const reads: Read[] = [];
  const asRead = (from: Referent): Read =>
    reads[reads.push({ read: referentRef(from), origin: from.origin }) - 1] as Read;
  return {
    objects: remembered.objects,
    reads,
    clusters: clusters.map(({ kubeconfig, ...cluster }) => ({
      ...cluster,
      kubeconfig: kubeconfig && {
        ...kubeconfig,
        sources: kubeconfig.sources.map(({ from, path }) => ({ from: asRead(from), path })),
      },
    })),
  };
}
