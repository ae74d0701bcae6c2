import { kindOf } from "../kinds/kinds.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import { content } from "../object/content.ts";
import { diff } from "../object/diff.ts";
import { isManagedBy } from "../object/managers.ts";
import type { Manifest } from "../object/manifest.ts";
import { valueAt } from "../object/path.ts";
import { LeadlineError } from "../object/problem.ts";
import { secretsOf } from "../object/secrets.ts";
import type { Decision, Subject, Write } from "../plan/decide/subject.ts";
import type { DeclaredStep } from "../plan/draft.ts";
import { aboutStep, explain } from "../plan/explain.ts";
import { present } from "../plan/present.ts";
import { type Asked, moved, reconsider } from "./reconsider.ts";
import type { Run } from "./run.ts";
import { patience, send, settleOwnership } from "./send.ts";

/** How often an object may be written to by others between being read and being written. */
export const MOST_RACES = 20;

/** Updates an object in place, or only its ownership. */
export async function update(run: Run, step: DeclaredStep, asked: Asked): Promise<Manifest> {
  const { subject } = asked;
  const retry = patience(run, step, doubtsOf(step));
  for (let [decision, tries] = [asked.decision, 1]; ; tries++) {
    const { write, basis } = decision;
    if (!write) return decision.future;
    const answer = await (tries === 1 ? run.beginning : run.writing)(() => send(step, write, basis, subject.manager));
    if (answer.ok) return finish(run, step, subject, decision, write, answer.object);
    const hasMoved = [404, 409].includes(answer.refusal.status) && tries < MOST_RACES;
    if (hasMoved) decision = await reconsider(step, asked, await step.site.cluster.get(step.address));
    else if (!(await retry(answer.refusal)))
      throw new LeadlineError(explain(aboutStep(step), answer.refusal, "update", subject));
  }
}

/** Creates an object. `isBegun` says that its predecessor is gone, so that an interrupt must not stop it. */
export async function create(
  run: Run,
  step: DeclaredStep,
  { subject, decision }: Asked,
  write: Write,
  isBegun: boolean,
): Promise<Manifest> {
  const retry = patience(run, step, doubtsOf(step));
  let existing: Manifest | undefined;
  for (let tries = 1; ; tries++) {
    const answer = await (isBegun || tries > 1 ? run.writing : run.beginning)(() =>
      send(step, write, existing, subject.manager),
    );
    if (answer.ok) return finish(run, step, subject, decision, write, answer.object);
    existing =
      answer.refusal.status === 409 && tries < MOST_RACES ? await step.site.cluster.get(step.address) : undefined;
    // With the stack's manager on it, it is this very write, whose reply was lost.
    if (existing && isManagedBy(existing, subject.manager))
      return finish(run, step, subject, decision, write, existing);
    if (existing && !cameWithNamespace(subject, existing)) throw moved(step, "has been created by someone else");
    if (!existing && !(await retry(answer.refusal)))
      throw new LeadlineError(explain(aboutStep(step), answer.refusal, "create", subject));
  }
}

/** A controller fills a new Namespace at once. What it made there a moment ago is the stack's to declare. */
function cameWithNamespace({ deploy }: Subject, existing: Manifest): boolean {
  return deploy?.standIn !== undefined && kindOf(namespaceRef("")).contents?.isIncidental?.(existing, []) === true;
}

function doubtsOf({ change, after, isIntercepted = false }: DeclaredStep) {
  const followsOthers =
    !change.verified ||
    change.action === "replace" ||
    [...after.keys()].some((other) => other.change.action !== "unchanged");
  return { followsOthers, isIntercepted };
}

/** Settles ownership, and reports where the stored object is not what the server's dry run showed. */
async function finish(
  run: Run,
  step: DeclaredStep,
  subject: Subject,
  decision: Decision,
  { owns }: Write,
  written: Manifest,
): Promise<Manifest> {
  const { future, invented, isExact } = decision;
  const derived = [future, written].flatMap((object) => kindOf(object).derived?.(object) ?? []);
  const hidden = [...invented, ...derived.filter((path) => valueAt(subject.manifest, path) === undefined)];
  const differences = isExact ? diff(content(future, hidden), content(written, hidden), subject.schema) : [];
  if (differences.length > 0) {
    const secrets = secretsOf(kindOf(written).secrets ?? [], step.secrets.derived, [step.manifest, future, written]);
    run.onProgress({ type: "differs", object: step.ref, fields: present(differences, secrets) });
  }
  return owns ? settleOwnership(run, step, aboutStep(step), written, owns, subject.manager) : written;
}
