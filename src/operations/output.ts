import { LeadlineError } from "../object/problem.ts";
import type { RecordedOutput } from "../state/record.ts";
import { readRecord, type Stored } from "../state/store.ts";
import type { SourceSelection, StackOptions } from "./options.ts";
import { type Session, withSession } from "./session.ts";
import { unknownStack } from "./unknown-stack.ts";

/** The record of a stack that has been applied. */
export async function existingRecord(session: Session, read = readRecord): Promise<Stored> {
  const stored = await read(session);
  if (stored.version) return stored;
  throw new LeadlineError(unknownStack(session));
}

/** A program's outputs as its last apply left them, secret ones in the clear. */
export function outputs(options: StackOptions & Pick<SourceSelection, "sources">): Promise<RecordedOutput[]> {
  return withSession(options, async (session) => (await existingRecord(session)).record.outputs);
}
