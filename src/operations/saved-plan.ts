import { existsSync, renameSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import * as v from "valibot";
import { parseJson, stringifyJson } from "../object/json.ts";
import { LeadlineError, messageOf } from "../object/problem.ts";
import type { Draft } from "../plan/draft.ts";
import { CONSENTS } from "../plan/plan.ts";
import { readText } from "../source/text.ts";
import { readRecord } from "../state/store.ts";
import type { ApplyOptions, PlanOptions } from "./options.ts";
import { checkGround, checkSeal, SealShape, sealOf, unveil, veil } from "./seal.ts";
import type { Session } from "./session.ts";

const SAVED_PLAN_FORMAT = 1;

const text = v.optional(v.string());
const texts = v.optional(v.array(v.string()));
const flag = v.optional(v.boolean());

/** How the plan was asked for. docs/formats.md describes the file, and every later release must read it. */
const Request = v.object({
  cwd: v.string(),
  stack: v.string(),
  namespace: v.string(),
  kubeconfig: text,
  context: text,
  sandbox: flag,
  project: text,
  env: text,
  sources: texts,
  images: texts,
  helm: v.optional(v.object({ values: texts, set: texts, setString: texts, version: text, repo: text, release: text })),
  /** Helm's `set` and `setString`, which may be secrets: encrypted under the record's key, or `false` if left out. */
  veiled: v.optional(v.union([v.string(), v.literal(false)])),
  allow: v.optional(v.array(v.picklist(CONSENTS))),
  adopt: flag,
  adoptFrom: texts,
  forceConflicts: flag,
  replace: texts,
  targets: texts,
  recheck: flag,
  createNamespace: flag,
});
const SavedPlan = v.object({ request: Request, seal: SealShape });

export function savePlan(file: string, draft: Draft, { cwd, stack }: Session, options: PlanOptions): void {
  if (options.sources?.some((source) => typeof source !== "string")) {
    throw new LeadlineError({
      code: "unsavable-plan",
      message: "A saved plan reads its sources again, so each must be a path. Give the program's file.",
    });
  }
  const { plan, stored, steps, hooks } = draft;
  const hasSecrets = [...steps, ...hooks].some((step) => "secrets" in step && step.secrets.paths.length > 0);
  const { set = [], setString = [], ...helm } = options.helm ?? {};
  const mustVeil = set.length + setString.length > 0 && (hasSecrets || stored.version !== undefined);
  const veiled = mustVeil
    ? stored.version !== undefined && veil(JSON.stringify({ set, setString }), stored.record.key)
    : undefined;
  if (!stored.version && hasSecrets) {
    const again = veiled === false ? " Pass the same --set flags to apply: they are left out of the file." : "";
    const message = `A new stack has no key yet, so the saved plan cannot tell whether a secret value changes before it is applied.${again}`;
    plan.warnings.push({ code: "secrets-unchecked", message });
  }
  const request = v.parse(Request, {
    ...options,
    cwd,
    stack: stack.name,
    namespace: stack.namespace,
    helm: mustVeil ? helm : options.helm,
    veiled,
  });
  const path = resolve(cwd, file);
  try {
    writeFileSync(
      `${path}.partial`,
      `${stringifyJson({ savedPlanVersion: SAVED_PLAN_FORMAT, ...plan, request, seal: sealOf(draft) }, 2)}\n`,
    );
    renameSync(`${path}.partial`, path);
  } catch (error) {
    throw new LeadlineError({
      code: "unwritable",
      message: `The plan cannot be saved: ${messageOf(error)}.`,
      source: file,
    });
  }
}

export interface OpenedPlan {
  options: ApplyOptions;
  /** Checks the cluster and the revision, and gives the options with what needed the record's key. */
  complete(session: Session): Promise<ApplyOptions>;
  check(draft: Draft): void;
}

export function openPlan(file: string, given: ApplyOptions): OpenedPlan {
  const { request, seal } = read(file, resolve(given.cwd ?? ".", file));
  const { veiled, ...saved } = request;
  const { sources, images, replace, targets, adopt, adoptFrom, forceConflicts } = given;
  const differs = (key: "stack" | "namespace" | "env"): boolean =>
    given[key] !== undefined && given[key] !== saved[key];
  if (
    [images, replace, targets, adoptFrom].some((list) => list?.length) ||
    adopt ||
    forceConflicts ||
    differs("stack") ||
    differs("namespace") ||
    differs("env")
  ) {
    const message =
      "A saved plan already says what to do, and to which stack. Leave out the other flags, or make a new plan.";
    throw new LeadlineError({ code: "conflicting-options", message, source: file });
  }
  // Another job's checkout may be elsewhere, and its kubeconfig too.
  const here = resolve(given.cwd ?? ".");
  const paths = saved.sources?.length ? saved.sources : [saved.project ?? "leadline.yaml"];
  const cwd = paths.every((path) => existsSync(resolve(here, path))) || !existsSync(saved.cwd) ? here : saved.cwd;
  const savedKubeconfig = saved.kubeconfig && resolve(saved.cwd, saved.kubeconfig);
  const access =
    given.kubeconfig || given.context || given.sandbox
      ? {
          kubeconfig: given.kubeconfig && resolve(here, given.kubeconfig),
          context: given.context,
          sandbox: given.sandbox,
        }
      : { kubeconfig: savedKubeconfig && existsSync(savedKubeconfig) ? savedKubeconfig : undefined };
  const allow = [...(saved.allow ?? []), ...(given.allow ?? [])];
  const options: ApplyOptions = {
    ...given,
    ...saved,
    ...access,
    cwd,
    allow,
    ...(sources?.length && { sources, cwd: here }),
  };

  return {
    options,
    check: (draft) => checkSeal(seal, draft, file),
    async complete(session) {
      const stored = await readRecord(session);
      await checkGround(seal, session, stored, file);
      if (veiled === undefined) return options;
      const { set, setString } = veiled
        ? (JSON.parse(unveil(veiled, stored.record.key, file)) as NonNullable<ApplyOptions["helm"]>)
        : (given.helm ?? {});
      return { ...options, helm: { ...saved.helm, set, setString } };
    },
  };
}

function read(file: string, path: string): v.InferOutput<typeof SavedPlan> {
  const invalid = (code: string, message: string): LeadlineError => new LeadlineError({ code, message, source: file });
  const content = readText(path, file);
  let json: unknown;
  try {
    json = parseJson(content);
  } catch {
    throw invalid(
      "invalid-plan",
      "This is not a saved plan: it is not JSON, or it is cut short. Make one with leadline plan --out FILE.",
    );
  }
  const head = v.safeParse(v.object({ savedPlanVersion: v.number() }), json);
  if (!head.success) throw invalid("invalid-plan", "This is not a saved plan. Make one with leadline plan --out FILE.");
  if (head.output.savedPlanVersion > SAVED_PLAN_FORMAT) {
    throw invalid(
      "plan-too-new",
      `This plan has format ${head.output.savedPlanVersion}, and this Leadline reads up to ${SAVED_PLAN_FORMAT}. Upgrade Leadline.`,
    );
  }
  const parsed = v.safeParse(SavedPlan, json);
  if (parsed.success) return parsed.output;
  throw invalid("invalid-plan", `This saved plan is damaged at ${v.getDotPath(parsed.issues[0])}. Make it again.`);
}
