import { resolve } from "node:path";
import { readOnly } from "../cluster/read-only.ts";
import type { StackId } from "../object/managers.ts";
import type { Problem } from "../object/problem.ts";
import { secretTextsOfStack } from "../object/secret-copies.ts";
import { describe } from "../object/manifest.ts";
import { some } from "../object/words.ts";
import type { StackObject } from "../rehearsal/copy/stack-objects.ts";
import { type Snapshot, type SnapshotStack, writeSnapshot } from "../rehearsal/snapshot/file.ts";
import { redact } from "../rehearsal/snapshot/redact.ts";
import { createRecorder, type Recorder } from "../rehearsal/snapshot/take.ts";
import { lastKnown, withGuessedSecrets } from "../rehearsal/unreadable.ts";
import { secretFieldsOf } from "../kinds/secret.ts";
import { inventoryOf, isInventory } from "../state/inventory.ts";
import { readLastApplied } from "../state/store.ts";
import type { SourceSelection, StackOptions } from "./options.ts";
import { gather } from "./plan.ts";
import { noInventory, readableRecord } from "./rehearsal.ts";
import { type Session, withSession } from "./session.ts";

export type SnapshotOptions = StackOptions & SourceSelection & { out: string };

/** What was written. */
export interface SnapshotSummary extends Pick<Snapshot, "time"> {
  formatVersion: 1;
  file: string;
  cluster: Pick<Snapshot["cluster"], "context" | "server" | "version">;
  stacks: StackId[];
  objects: number;
  warnings: Problem[];
}

/** Writes what a plan needs of the cluster to a file. It sends only GETs. */
export function snapshot(options: SnapshotOptions): Promise<SnapshotSummary> {
  return withSession({ sources: [], ...options }, (session) => snapshotOf([session], options));
}

/** The sessions are of one cluster. */
export async function snapshotOf(
  sessions: [Session, ...Session[]],
  options: SnapshotOptions,
): Promise<SnapshotSummary> {
  const [{ cluster: source, cwd }] = sessions;
  const time = new Date().toISOString();
  const recorder = createRecorder(readOnly(source));
  const covered = await Promise.all(sessions.map((session) => coverStack(session, recorder, options)));
  const own = covered.flatMap((one) => one.own);
  const contents = redact(
    await recorder.contents(),
    own,
    covered.flatMap(({ texts }) => texts),
  );

  const cluster = { context: source.context, server: source.server, version: await source.version() };
  const stacks = covered.map(({ stack }) => stack);
  const identity = await source.identity();
  writeSnapshot(resolve(cwd, options.out), options.out, { time, cluster: { ...cluster, identity }, stacks, contents });
  return {
    formatVersion: 1,
    file: options.out,
    time,
    cluster,
    stacks: stacks.map(({ name, namespace }) => ({ name, namespace })),
    objects: contents.objects.length,
    warnings: [...stacks.filter(({ state }) => state === "unreadable").map(noInventory), ...unreadWarnings(own)],
  };
}

async function coverStack(session: Session, recorder: Recorder, options: SnapshotOptions) {
  const { stack } = session;
  const { stored, state } = await readableRecord(session);
  const { record } = stored;
  const cluster = withGuessedSecrets(recorder.cluster, lastKnown(stack, record), () => {});
  const { declaration } = await gather({ ...session, cluster, stored }, options);
  const own = await recorder.cover({ stack, declaration, stored });

  const { objects, hooks } = await readLastApplied(session, record);
  const applied = [...objects.values(), ...hooks];
  const inventory = isInventory(record) ? record : inventoryOf(record, applied);
  const texts = secretTextsOfStack(
    declaration.objects,
    applied.map(({ manifest }) => manifest),
  );
  return { own, texts, stack: { ...stack, state, inventory } satisfies SnapshotStack };
}

export function unreadWarnings(own: StackObject[]): Problem[] {
  const unread = own.filter(({ refusal, ref }) => refusal && secretFieldsOf(ref).length === 0);
  const message = `You may not read ${some(unread.map(({ ref }) => describe(ref)))}, so a plan from this snapshot leaves that unverified.`;
  return unread.length > 0 ? [{ code: "not-covered", message }] : [];
}
