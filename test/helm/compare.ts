/** Holds what Leadline did to what Helm did. Each way in which they may differ is one rule here, and one row in docs/helm.md. */
import { isDeepStrictEqual } from "node:util";
import { namesIn } from "./chart.ts";
import type { HookRun, Objects } from "./cluster.ts";
import type { Step, Story } from "./story.ts";

export interface Outcome {
  error?: string;
  runs: HookRun[];
  objects: Objects;
}

export interface Comparison {
  /** The names of the rules that explained a difference. */
  explained: Set<string>;
  unexplained?: string;
}

interface Context {
  step: Step;
  /** The steps up to and including this one, and Helm's outcome of each one before it. */
  steps: Step[];
  earlier: Outcome[];
  adoptAt: number;
  actual: Outcome;
  /** Helm's major version. */
  version: string;
}

/** Turns Helm's outcome of a step into the one that Leadline must have. */
type Rule = (helm: Outcome, context: Context) => Outcome;

const RULES: Record<string, Rule> = {
  "a retry runs no hook that succeeded": (helm, { step, earlier }) => {
    const succeeded = earlier.at(-1)?.runs.filter(({ hasFailed }) => !hasFailed).length;
    return step.isRetry ? { ...helm, runs: helm.runs.slice(succeeded) } : helm;
  },

  "a retry keeps its revision": (helm, { steps }) => {
    const counted = steps.filter(({ isIdle }) => !isIdle);
    const isRetry = (revision: number): boolean => counted[revision - 1]?.isRetry === true;
    const same = (value: string): string =>
      value.replace(/(?<=revision=)\d+/, (text) => String(Number(text) - Number(isRetry(Number(text)))));
    return mapObjects({ ...helm, runs: helm.runs.map((run) => ({ ...run, value: same(run.value) })) }, (_, value) =>
      same(value),
    );
  },

  "CRDs are upgraded": (helm, { steps, step }) => {
    const shipped = steps.findLast(({ chart, failing }) => chart.crd !== undefined && !failing)?.chart.crd;
    return shipped === undefined || step.failing ? helm : { ...helm, objects: { ...helm.objects, crd: `v${shipped}` } };
  },

  "an install sees the chart's own CRDs": (helm, { steps, earlier, version }) => {
    const installs = [...earlier, helm].filter((_, at) => steps[at]?.operation === "install");
    return version === "4" && installs.some(missedCrd) ? withCrdSeen(helm) : helm;
  },

  "a destroy deletes what hooks left": (helm, { step, steps }) => {
    if (step.operation !== "delete" || step.failing) return helm;
    const wasHook = (name: string): boolean =>
      steps.some(({ chart }) => chart.templates.some((one) => one.name === name && one.hook));
    const runsNow = (name: string): boolean =>
      step.chart.templates.some(
        (one) => one.name === name && one.hook?.events.some((event) => event.endsWith("-delete")),
      );
    return {
      ...helm,
      objects: Object.fromEntries(Object.entries(helm.objects).filter(([name]) => !wasHook(name) || runsNow(name))),
    };
  },

  "an object that becomes a hook is not deleted": (helm, { steps, actual }) => {
    const names = steps.flatMap(({ chart }, at) =>
      chart.templates
        .filter(
          ({ name, hook }) =>
            hook && name !== "main" && steps[at - 1]?.chart.templates.some((one) => one.name === name && !one.hook),
        )
        .map(({ name }) => name),
    );
    return sparing(names, helm, actual);
  },

  "adoption deletes nothing": (helm, { steps, adoptAt, actual }) => {
    const [before, after] = [adoptAt - 1, adoptAt].map((at) => namesIn(steps[at]?.chart));
    return sparing(before?.filter((name) => !after?.includes(name)) ?? [], helm, actual);
  },
};

/** Helm 4 waits for `crds/` only with `--wait`, so its install races the server for `.Capabilities`. */
function missedCrd({ objects }: Outcome): boolean {
  return objects.capabilities === "false";
}

function withCrdSeen(outcome: Outcome): Outcome {
  return mapObjects(outcome, (name, value) => (name === "capabilities" ? "true" : value));
}

/** Helm's outcome, with those of these objects that only Leadline still has. */
function sparing(names: string[], helm: Outcome, actual: Outcome): Outcome {
  const spared = (theirs: Objects, ours: Objects = {}): Objects => ({
    ...Object.fromEntries(Object.entries(ours).filter(([name]) => names.includes(name))),
    ...theirs,
  });
  return {
    objects: spared(helm.objects, actual.objects),
    runs: helm.runs.map((run, at) => ({ ...run, saw: spared(run.saw, actual.runs[at]?.saw) })),
  };
}

/** The Secrets, whose values are generated. */
const GENERATED = ["password", "token"];

export function compare(
  { steps, adoptAt = 0 }: Story,
  helm: Outcome[],
  leadline: Outcome[],
  version: string,
): Comparison {
  const explained = new Set<string>();
  for (const [at, step] of steps.entries()) {
    const [theirs, ours] = [helm[at], leadline[at]];
    if (!theirs || !ours || at < adoptAt) continue;
    const fault = (what: string): Comparison => ({ explained, unexplained: `Step ${at}, ${step.operation}: ${what}` });
    for (const [who, { error }] of [
      ["Helm", theirs],
      ["Leadline", ours],
    ] as const) {
      if (!error !== !step.failing) return fault(`${who} ${error ? `failed: ${error}` : "did not fail"}`);
    }
    const before = leadline[at - 1]?.objects ?? {};
    const renewed = GENERATED.find((name) => before[name] && ours.objects[name] && before[name] !== ours.objects[name]);
    if (renewed) return fault(`the Secret ${renewed} has a new value`);

    if (step.isIdle) explained.add("a deploy with no change runs no hook");
    // What Helm's own install left on Leadline's side stands until the adoption has written over it.
    const isHelms =
      leadline.slice(0, adoptAt).some(missedCrd) && (at === adoptAt || (at === adoptAt + 1 && step.isRetry));
    const seen = isHelms ? withCrdSeen(ours) : ours;
    const actual = comparable(step.failing ? seen : { ...ours, runs: seen.runs }, step);
    let expected = comparable(theirs, step);
    for (const [name, rule] of Object.entries(RULES)) {
      const next = rule(expected, {
        step,
        steps: steps.slice(0, at + 1),
        earlier: helm.slice(0, at),
        adoptAt,
        actual,
        version,
      });
      if (!isDeepStrictEqual(next, expected)) explained.add(name);
      expected = next;
    }
    if (!isDeepStrictEqual(actual, expected))
      return fault(`\n  expected ${JSON.stringify(expected)}\n  but got  ${JSON.stringify(actual)}`);
  }
  return { explained };
}

/** Without the error's words and the generated values. Helm writes a CRD before the hooks, so a failed step may differ in that. */
function comparable({ runs, objects: { crd, ...objects } }: Outcome, { failing }: Step): Outcome {
  const outcome = { runs, objects: { ...objects, ...(crd && !failing && { crd }) } };
  return mapObjects(outcome, (name, value) => (GENERATED.includes(name) ? "generated" : value));
}

function mapObjects({ runs, objects }: Outcome, change: (name: string, value: string) => string): Outcome {
  const map = (all: Objects): Objects =>
    Object.fromEntries(Object.entries(all).map(([name, value]) => [name, change(name, value)]));
  return { runs: runs.map((run) => ({ ...run, saw: map(run.saw) })), objects: map(objects) };
}
