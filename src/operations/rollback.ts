import { LeadlineError } from "../object/problem.ts";
import type { Choices } from "../plan/draft.ts";
import type { Revision } from "../state/record.ts";
import { readObjects, readRecord } from "../state/store.ts";
import { recalled } from "./declaration.ts";
import { type Deployment, deploy } from "./deploy.ts";
import type { ApplyResult, CarryOptions, StackOptions } from "./options.ts";
import { type Session, withSession } from "./session.ts";

export interface RollbackOptions extends StackOptions, Choices, CarryOptions {
  /** By default, the last that succeeded before the current one. */
  revision?: number;
}

/** Applies an earlier revision's manifests as a new revision, planned and confirmed like any other. */
export function rollback(options: RollbackOptions): Promise<ApplyResult> {
  return withSession(options, async (session) => {
    const stored = await readRecord(session);
    const { history } = stored.record;
    const revision =
      options.revision ?? history.slice(0, -1).findLast(({ status }) => status === "succeeded")?.revision;
    if (revision === undefined) throw noRevision(session, "no earlier revision that succeeded", history);
    return deploy(session, stored, rollbackTo(session, revision), options);
  });
}

export function rollbackTo(session: Session, number: number): Deployment {
  return {
    command: `rollback to ${number}`,
    occasion: "rollback",
    async declare({ record }) {
      const revision = record.history.find(({ revision }) => revision === number);
      if (!revision) throw noRevision(session, `no revision ${number}`, record.history);
      const declaration = recalled(record, await readObjects(session, revision), `revision ${number}`);
      const lost = declaration.objects.find(
        ({ cluster }) => cluster && !declaration.clusters?.some(({ name }) => name === cluster),
      );
      if (lost) {
        const message = `Revision ${number} has objects in cluster ${lost.cluster}, which only its program can reach. Apply that revision's program instead.`;
        throw new LeadlineError({ code: "cluster-dropped", message });
      }
      // Outputs come from a program's run, and no revision keeps how.
      const outputs = record.outputs.map(({ name, value, secret }) => ({
        name,
        origin: { file: "the record" },
        value: { sources: [], compute: () => value, secret },
      }));
      return { ...declaration, outputs };
    },
  };
}

function noRevision({ stack }: Session, what: string, history: Revision[]): LeadlineError {
  const known =
    history.length > 0
      ? `It remembers ${history.map(({ revision }) => revision).join(", ")}: see leadline history.`
      : "It has never been applied here.";
  return new LeadlineError({
    code: "unknown-revision",
    message: `Stack ${stack.name} in ${stack.namespace} has ${what}. ${known}`,
  });
}
