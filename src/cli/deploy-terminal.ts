/** What the deploy of one stack and that of several share at the terminal: progress, the prompt, and the result. */
import { stringifyJson } from "../object/json.ts";
import { keyOf } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import type { ApplyResult } from "../operations/options.ts";
import { type Consent, describeHarm, HELM_RELEASE_REMAINS, isPending, type Plan } from "../plan/plan.ts";
import { printable } from "../report/printable.ts";
import { createProgress, type NotChecked, type Progress } from "../report/progress.ts";
import { styleFor } from "../report/style.ts";
import type { ApplyFlags } from "./apply-flags.ts";
import { logSandboxProgress } from "./flags.ts";
import { interruptSignal } from "./interrupt.ts";
import { askYesOrNo, canAsk, promptLine } from "./prompt.ts";

export const DISCARDED =
  "The sandbox was a throwaway one, and is gone with all that was in it. To keep one, run leadline sandbox up first.";

/** The options with which a deploy asks and shows its progress, and what they have noted so far. */
export function deployTerminal(flags: ApplyFlags) {
  const signal = interruptSignal();
  const progress = progressFor(flags, signal);
  const noted = { hasWritten: false, isDiscarded: false, notChecked: [] as StackNotChecked[] };
  const options = {
    wait: flags.wait,
    timeoutMs: flags.timeout,
    message: flags.message,
    signal,
    throwaway: {
      onProgress: (message: string) => logSandboxProgress(message, flags.json),
      onDiscarded: () => void (noted.isDiscarded = true),
    },
    onProgress: (event: Parameters<Progress["onProgress"]>[0] & { stack?: string }): void => {
      noted.hasWritten ||= event.type === "written";
      if (event.type === "ready" && event.notChecked)
        noted.notChecked.push({ ...event.object, reason: event.notChecked, stack: event.stack });
      progress.onProgress(event);
    },
    confirm: flags.yes ? undefined : (plan: Plan, needs: Consent[]) => askToConfirm(plan, needs, flags, signal),
  };
  return { options, noted, closeProgress: progress.close };
}

/** `stack` is set where the deploy is of several. */
export type StackNotChecked = NotChecked & { stack?: string };

/** What `--json` adds to the plan of a stack that has been deployed. */
export function resultAsJson({ plan, revision, outputs, notes }: ApplyResult, all: StackNotChecked[]) {
  const notChecked = all.flatMap(({ stack = plan.stack, ...object }) => (stack === plan.stack ? object : []));
  return { revision, outputs, notes, ...(notChecked.length > 0 && { notChecked }) };
}

/** Shows events from the first one on, and again from the first one after it was closed. It also tells of an interrupt. */
function progressFor({ json }: ApplyFlags, signal: AbortSignal): Progress {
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
    return change && allow && reason
      ? { ...problem, message: describeHarm(change, allow, reason), advice: undefined }
      : problem;
  });
  return { ...plan, problems: [], warnings: [...plan.warnings, ...harms] };
}

async function askToConfirm(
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
export function renderReminders({ warnings }: Plan): string {
  const reminders = warnings.filter(({ code }) => code === HELM_RELEASE_REMAINS);
  return paragraph(reminders.map(({ message }) => printable(message)));
}

export function withoutReminders(plan: Plan): Plan {
  return { ...plan, warnings: plan.warnings.filter(({ code }) => code !== HELM_RELEASE_REMAINS) };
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
  return [...ofCharts, status, lines].map(paragraph).join("") + renderReminders(plan);
}

function paragraph(lines: string[]): string {
  return lines.length > 0 ? `\n${lines.join("\n")}\n` : "";
}
