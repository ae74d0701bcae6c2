import { type Command, InvalidArgumentError } from "commander";
import { stringifyJson } from "../object/json.ts";
import { keyOf } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import type { ApplyResult, CommandOptions, DeployOptions } from "../operations/options.ts";
import { type Consent, describeHarm, HELM_RELEASE_REMAINS, isPending, type Plan } from "../plan/plan.ts";
import { printable } from "../report/printable.ts";
import { createProgress, type NotChecked, type Progress, renderNotChecked } from "../report/progress.ts";
import { styleFor } from "../report/style.ts";
import { LONGEST_MESSAGE } from "../state/record.ts";
import { logSandboxProgress } from "./flags.ts";
import { interruptSignal } from "./interrupt.ts";
import { askYesOrNo, canAsk, promptLine } from "./prompt.ts";
import { exitRefused, failAsJson, printJson, showPlan } from "./show.ts";

export interface ApplyFlags {
  stack?: string;
  yes?: boolean;
  wait: boolean;
  timeout?: number;
  message?: string;
  json?: boolean;
  verbose?: boolean;
}

export function addApplyFlags(command: Command): Command {
  return command
    .optionsGroup("Apply flags:")
    .option("-y, --yes", "go ahead without asking")
    .option("--no-wait", "return once everything is written, ready or not")
    .option("--timeout <duration>", "how long to wait for each object, and for the lock (default: 5m)", parseDuration)
    .option("-m, --message <text>", "say why, for the history", parseMessage)
    .option("--json", "print the result as JSON, and progress as JSON lines on standard error")
    .option("-v, --verbose", "show what is otherwise folded")
    .optionsGroup("Options:");
}

function parseMessage(text: string): string {
  if (text.length <= LONGEST_MESSAGE) return text;
  throw new InvalidArgumentError(`A message has at most ${LONGEST_MESSAGE} characters.`);
}

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

function parseDuration(text: string): number {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/g)];
  const total = parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
  if (total > 0 && parts.map(([part]) => part).join("") === text) return total;
  throw new InvalidArgumentError("Write it as 90s, 5m or 1h30m.");
}

export const DISCARDED =
  "The sandbox was a throwaway one, and is gone with all that was in it. To keep one, run leadline sandbox up first.";

/** Runs an apply, a destroy or a rollback: shows its plan, asks, shows its progress, and says how it ended. */
export async function runApply(
  flags: ApplyFlags,
  operation: (options: DeployOptions & CommandOptions & { signal: AbortSignal }) => Promise<ApplyResult>,
): Promise<void> {
  const signal = interruptSignal();
  const progress = progressFor(flags, signal);
  let hasWritten = false;
  let shown: Plan | undefined;
  let isDiscarded = false;
  const notChecked: NotChecked[] = [];

  const options: DeployOptions = {
    wait: flags.wait,
    timeoutMs: flags.timeout,
    message: flags.message,
    onProgress(event) {
      hasWritten ||= event.type === "written";
      if (event.type === "ready" && event.notChecked) notChecked.push({ ...event.object, reason: event.notChecked });
      progress.onProgress(event);
    },
    async onPlan(plan) {
      progress.close();
      shown = plan;
      if (flags.json) return;
      const told = { ...plan, warnings: plan.warnings.filter(({ code }) => code !== HELM_RELEASE_REMAINS) };
      await showPlan(!flags.yes && canAsk(flags) ? await withConsentAsWarnings(told) : told, flags);
    },
    confirm: flags.yes ? undefined : (plan, needs) => askToConfirm(plan, needs, flags, signal),
  };
  const throwaway = {
    onProgress: (message: string) => logSandboxProgress(message, flags.json),
    onDiscarded: () => (isDiscarded = true),
  };
  try {
    const result = await operation({ ...options, throwaway, signal }).finally(progress.close);
    // Consent that was given at the prompt is no longer a problem.
    if (flags.json)
      printJson({
        ...result.plan,
        problems: [],
        result: {
          revision: result.revision,
          outputs: result.outputs,
          notes: result.notes,
          ...(notChecked.length > 0 && { notChecked }),
        },
      });
    else
      process.stdout.write(
        renderResult(result) + renderNotChecked(notChecked) + (isDiscarded ? `\n${DISCARDED}\n` : ""),
      );
    if (isDiscarded && flags.json) logSandboxProgress(DISCARDED, true);
  } catch (error) {
    if (isDiscarded) logSandboxProgress(DISCARDED, flags.json);
    if (!shown || !(error instanceof LeadlineError)) return failAsJson(flags)(error);
    if (flags.json) printJson({ ...shown, problems: error.problems });
    else if (hasWritten) for (const reminder of remindersOf(shown)) process.stdout.write(`\n${reminder}\n`);
    if (error.problems[0] !== shown.problems[0]) throw error;
    exitRefused(shown, flags);
  }
}

/** Shows events from the first one on, and again from the first one after it was closed. It also tells of an interrupt. */
export function progressFor({ json }: ApplyFlags, signal: AbortSignal): Progress {
  const format = json ? "json" : process.stderr.isTTY && process.env.TERM !== "dumb" ? "live" : "lines";
  let progress: Progress | undefined;
  signal.addEventListener("abort", () => {
    const message = "Stopping once the writes under way are finished and recorded. Interrupt again to quit at once.";
    progress?.onProgress({ type: "warning", problem: { code: "interrupted", message } });
  });
  return {
    onProgress: (event) =>
      (progress ??= createProgress({ ...styleFor(process.stderr), stream: process.stderr, format })).onProgress(event),
    close() {
      progress?.close();
      progress = undefined;
    },
  };
}

/** A plan that lacks only consent is not refused while that is about to be asked for, and needs no flag. */
export async function withConsentAsWarnings(plan: Plan): Promise<Plan> {
  if (!(await import("../operations/deploy/approve.ts")).isMendable(plan)) return plan;
  const changes = new Map(plan.changes.map((change) => [keyOf(change), change]));
  const harms = plan.problems.map(({ allow, ...problem }) => {
    const change = problem.object && changes.get(keyOf(problem.object));
    const reason = allow && change?.harms?.[allow];
    return change && allow && reason ? { ...problem, message: describeHarm(change, allow, reason) } : problem;
  });
  return { ...plan, problems: [], warnings: [...plan.warnings, ...harms] };
}

export async function askToConfirm(
  plan: Plan,
  needs: Consent[],
  flags: ApplyFlags,
  signal: AbortSignal,
): Promise<boolean | Consent[]> {
  if (needs.length === 0) return (await askYesOrNo("", "Go ahead?", { json: flags.json, signal })) && needs;
  if (!canAsk(flags)) throw new LeadlineError(plan.problems);
  // Harm takes more than a reflex to agree to.
  const expected = needs.join(",");
  const answer = await promptLine(`\nThis needs your consent. Type ${expected} to go ahead: `, signal);
  return answer.replaceAll(" ", "").toLowerCase() === expected && needs;
}

/** What is left to do once objects are adopted. It is said last, and not with the plan, so that it is not scrolled away. */
function remindersOf({ warnings }: Plan): string[] {
  return warnings.filter(({ code }) => code === HELM_RELEASE_REMAINS).map(({ message }) => printable(message));
}

/** Of a stack that `isOneOfSeveral`, the project's summary gives the revision. */
export function renderResult({ plan, revision, outputs, notes = [] }: ApplyResult, isOneOfSeveral = false): string {
  const lines = Object.entries(outputs).map(([name, value]) =>
    printable(
      `${isOneOfSeveral ? `${plan.stack}.` : ""}${name} = ${typeof value === "string" ? value : stringifyJson(value)}`,
    ),
  );
  const isUnchanged = revision === plan.revision && !plan.changes.some(isPending);
  const status =
    isUnchanged || isOneOfSeveral
      ? []
      : [revision === 0 ? `Stack ${plan.stack} is destroyed.` : `Stack ${plan.stack} is at revision ${revision}.`];
  const ofCharts = notes.map(({ chart, text }) =>
    [`Notes of the chart ${chart}:`, ...text.split(/\r?\n/)].map(printable),
  );
  return [...ofCharts, status, lines, remindersOf(plan)]
    .flatMap((group) => (group.length > 0 ? `\n${group.join("\n")}\n` : []))
    .join("");
}
