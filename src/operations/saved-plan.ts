/** Applying a saved plan plans the same sources again, and goes on if nothing has moved. */
import { resolve } from "node:path";
import type { Declaration } from "../object/declaration.ts";
import { isGeneratedName, releaseKeyOf } from "../object/release.ts";
import type { Plan } from "../plan/plan.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import { askAgain, decryptInputs, encryptInputs } from "../saved-plan/encrypt-inputs.ts";
import { type SavedForm, type SavedPlan, writePlanFile } from "../saved-plan/file.ts";
import { declaresSecrets, fingerprintOf, hasSecrets, keyIn, shareableChanges } from "../saved-plan/fingerprint.ts";
import { withGeneratedValues } from "../saved-plan/generated-values.ts";
import { optionsOf, refuseOtherHelm, requestOf } from "../saved-plan/request.ts";
import { checkCluster, checkObjects, checkRecord } from "../saved-plan/stale.ts";
import { declaredAgain, withInput } from "../saved-plan/standard-input.ts";
import type { ChartCluster } from "../source/options.ts";
import { readRecord, type Stored } from "../state/store.ts";
import { resolveConfig } from "./config.ts";
import type { ApplyOptions, PlanOptions } from "./options.ts";
import type { Session } from "./session.ts";

/** Writes the file, and gives the plan with a warning for each thing that the file cannot promise. */
export function savePlan(
  file: string,
  executable: ExecutablePlan,
  declaration: Declaration,
  session: Session,
  options: PlanOptions,
): Plan {
  const path = resolve(session.cwd, file);
  const form = savedFormOf(path, executable, declaration, session, options);
  writePlanFile(path, file, form);
  return { ...executable.plan, warnings: form.warnings };
}

/** What a file at `path` keeps of one stack's plan. */
export function savedFormOf(
  path: string,
  executable: ExecutablePlan,
  declaration: Declaration,
  session: Session,
  options: PlanOptions,
): SavedForm {
  const { plan, stored } = executable;
  const asked = requestOf(options, session, path);
  const request = encryptInputs(
    withGeneratedValues(withInput(asked, declaration), declaration, keyIn(stored) !== undefined),
    keyIn(stored),
    hasSecrets(executable) || declaresSecrets(declaration),
  );
  const warnings = [...plan.warnings];
  if (!keyIn(stored) && hasSecrets(executable)) {
    const message =
      "A new stack has no key yet, so the saved plan cannot tell whether a secret value changes before it is applied.";
    warnings.push({ code: "secrets-unchecked", message });
  }
  if (request.withheld) warnings.push({ code: "values-withheld", message: askAgain(request.withheld) });
  return {
    ...plan,
    warnings,
    changes: shareableChanges(executable, plan.changes),
    hooks: plan.hooks && shareableChanges(executable, plan.hooks),
    storedHooks: plan.storedHooks && shareableChanges(executable, plan.storedHooks),
    request,
    seal: fingerprintOf(executable, declaration),
  };
}

export interface OpenedPlan {
  /** Enough to reach the stack. */
  options: ApplyOptions;
  /** Checks the cluster and the revision, and then has the sources `read`, with the options that needed the record's key. */
  gather(
    session: Session,
    read: (session: Session, options: ApplyOptions, savedValues: ChartCluster["savedValues"]) => Promise<Declaration>,
    regenerated?: string[],
  ): Promise<{ declaration: Declaration; stored: Stored }>;
  /** Throws unless a fresh plan of the same sources is the saved one, saying what moved. */
  check(executable: ExecutablePlan, declaration: Declaration): void;
  /** Throws if another apply has got in since. */
  checkRecord(this: void, executable: ExecutablePlan): void;
}

/** `saved` is one stack's part of the file. */
export function openPlan(saved: SavedPlan, file: string, given: ApplyOptions): OpenedPlan {
  const options = optionsOf(saved.request, given, file);
  return {
    options,
    async gather(session, read, regenerated = []) {
      await checkCluster(saved, session.cluster, file);
      const stored = await readRecord(session);
      checkRecord(saved, stored, file);
      const request = decryptInputs(saved.request, given, stored.record.key);
      refuseOtherHelm(request, given.helm, file);
      const whole = {
        ...options,
        helm: request.helm,
        sources: given.sources?.length ? given.sources : request.sources,
      };
      // The session was opened with the sources as the file shows them, where a URL lacks its password.
      const config = String(request.sources) === String(saved.request.sources) ? {} : await resolveConfig(whole);
      const savedValues: ChartCluster["savedValues"] = (id) => {
        const values = request.generated?.[releaseKeyOf(id)] ?? [];
        return regenerated.includes(releaseKeyOf(id)) ? values.filter(isGeneratedName) : values;
      };
      const readSources = () => read({ ...session, ...config, stored }, whole, savedValues);
      return {
        declaration: await (given.sources?.length ? readSources() : declaredAgain(request, readSources)),
        stored,
      };
    },
    checkRecord: ({ stored }) => checkRecord(saved, stored, file),
    check(executable, declaration) {
      checkRecord(saved, executable.stored, file);
      checkObjects(saved, executable, fingerprintOf(executable, declaration), file);
    },
  };
}
