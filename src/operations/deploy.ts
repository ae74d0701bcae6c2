import { execute } from "../apply/execute.ts";
import { ensureNamespace } from "../apply/namespace.ts";
import { workIn } from "../apply/revision.ts";
import type { Declaration } from "../object/declaration.ts";
import { SECRET } from "../object/field-change.ts";
import { equal, type Json } from "../object/json.ts";
import { keyOf } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import type { Choices, Draft } from "../plan/draft.ts";
import { NEEDS_CONSENT } from "../plan/guards/consent.ts";
import type { Occasion } from "../plan/hooks.ts";
import { ifAllowed } from "../plan/observe.ts";
import { type Consent, isPending, type Plan } from "../plan/plan.ts";
import { acquireLock, type Lock, lockHolder } from "../state/lock.ts";
import { revisionOf } from "../state/record.ts";
import { hasMoved, readRecord, type Stored } from "../state/store.ts";
import type { ApplyResult, CarryOptions, StackOptions } from "./options.ts";
import { draftFor } from "./plan.ts";
import type { Session } from "./session.ts";

export interface Deployment {
  command: string;
  occasion?: Occasion;
  /** What is declared, given the record: it is asked again when another apply got in first. */
  declare(stored: Stored): Declaration | Promise<Declaration>;
  /** Throws if the plan is not the one that was agreed to beforehand. */
  check?(draft: Draft): void;
  /** Runs after a failure, with the lock still held. */
  recover?(error: unknown, again: (deployment: Deployment) => Promise<ApplyResult>): Promise<never>;
}

type Options = CarryOptions & Choices & Pick<StackOptions, "signal">;

/**
 * Plans, asks, locks and applies. The lock comes late, so that a refused or empty plan writes nothing and a prompt
 * holds nobody up; the plan is made again if the record has moved by then.
 */
export async function deploy(
  session: Session,
  first: Stored,
  deployment: Deployment,
  options: Options,
): Promise<ApplyResult> {
  const { signal = new AbortController().signal, timeoutMs = 300_000, onProgress = () => {} } = options;
  let lock: Lock | undefined;

  async function takeLock(): Promise<void> {
    session.shield();
    const held = (lock = await acquireLock(session, {
      signal,
      timeoutMs,
      onWait: (holder) => onProgress({ type: "locked", holder }),
    }));
    held.lost.addEventListener("abort", () => session.connection.abort(held.lost.reason));
  }

  async function carryOut(
    stored: Stored,
    { command, occasion, declare, check, recover }: Deployment,
    options: Options,
  ): Promise<ApplyResult> {
    const isWhole = !options.targets?.length;
    for (let approved: Plan | undefined; ; stored = await readRecord(session)) {
      const holder = lock ? undefined : ifAllowed(lockHolder(session));
      const declaration = await declare(stored);
      const [draft, isLocked] = await Promise.all([draftFor(session, declaration, stored, options, occasion), holder]);
      // A plan made while another apply writes shows that apply's work half done.
      if (!lock && (isLocked || (draft.plan.problems.length > 0 && (await hasMoved(session, stored))))) {
        await takeLock();
        continue;
      }
      check?.(draft);
      if (
        !approved ||
        !equal(approved.changes as unknown as Json, draft.plan.changes as unknown as Json) ||
        draft.plan.problems.length > 0
      )
        await approve(draft.plan, options);
      approved = draft.plan;

      const isIdle = workIn(draft, isWhole) === "nothing" && command !== "destroy";
      if (!stored.version && command === "destroy") return { plan: draft.plan, revision: 0, outputs: {} };
      if (!lock && !isIdle) {
        await ensureNamespace(session, draft);
        await takeLock();
        if (await hasMoved(session, stored)) continue;
      }
      const replan = async (now: Stored): Promise<Draft> => {
        await session.cluster.discovery({ refresh: true });
        return draftFor(session, declaration, now, options, occasion);
      };
      const hooks = declaration.objects.filter(({ hook }) => hook);
      const execution = {
        home: session,
        lock: isIdle ? undefined : lock,
        command,
        isWhole,
        hooks,
        replan,
        signal,
        timeoutMs,
        onProgress,
        wait: options.wait ?? true,
      };
      const { record } = await execute(draft, execution).catch((error: unknown) => {
        if (!recover || !lock || lock.lost.aborted || signal.aborted) throw error;
        const again = async (next: Deployment) =>
          carryOut(await readRecord(session), next, {
            allow: options.allow,
            wait: options.wait,
            forceConflicts: options.forceConflicts,
          });
        return recover(error, again);
      });
      if (command === "destroy" && isWhole) return { plan: draft.plan, revision: 0, outputs: {} };
      const outputs = Object.fromEntries(
        record.outputs.map(({ name, value, secret }) => [name, secret ? SECRET : value]),
      );
      return { plan: draft.plan, revision: revisionOf(record), outputs };
    }
  }

  try {
    return await carryOut(first, deployment, options);
  } finally {
    await lock?.release();
  }
}

/** Shows the plan, and throws unless it may go ahead. */
async function approve(plan: Plan, { onPlan, confirm }: Options): Promise<void> {
  await onPlan?.(plan);
  const lacking = new Set(
    plan.problems.flatMap(({ code, object }) => (code === NEEDS_CONSENT && object ? [keyOf(object)] : [])),
  );
  if (plan.problems.length > (confirm ? lacking.size : 0)) throw new LeadlineError(plan.problems);
  if (!confirm || !(plan.changes.some(isPending) || plan.hooks)) return;

  const needs = [
    ...new Set(plan.changes.filter((change) => lacking.has(keyOf(change))).map(({ impact }) => impact as Consent)),
  ];
  const answer = await confirm(plan, needs);
  if (!answer)
    throw new LeadlineError({ code: "declined", message: "The plan was not approved, and nothing was changed." });
  if (!needs.every((need) => answer !== true && answer.includes(need))) throw new LeadlineError(plan.problems);
}
