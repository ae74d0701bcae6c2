import type { ApiStatus } from "../cluster/cluster.ts";
import { ASK_FOR_RIGHT, complaintIn, detailOf, pathOfCause } from "../cluster/status.ts";
import { secretFieldsOf } from "../kinds/secret.ts";
import { type Origin, placeOf } from "../object/declaration.ts";
import { describe, type Manifest, type ObjectRef } from "../object/manifest.ts";
import { formatPath, type Path } from "../object/path.ts";
import { type Problem, withAdvice } from "../object/problem.ts";
import type { ProblemCode } from "../object/problem-code.ts";
import type { Schema } from "../object/schema.ts";
import { scrub, type Secrets, secretsOf } from "../object/secrets.ts";
import { type Fault, shapeFaults } from "../object/validate.ts";
import type { Finding, ObjectPlan } from "./object-plan.ts";

/** The object that a problem is about. */
export interface About {
  ref: ObjectRef;
  origin?: Origin;
  secrets: Secrets;
  /** Whether a chart rendered it, which the user may have no way to change. */
  isOfChart?: boolean;
}

export function aboutPlan(plan: ObjectPlan): About {
  const { ref, entry, live } = plan.object;
  if (plan.type === "declared") return { ref, origin: plan.object.declared.origin, secrets: plan.secrets };
  return { ref, secrets: secretsOf(secretFieldsOf(ref), entry?.secrets ?? [], [live]) };
}

/** A finding that refuses the plan, at the object's line. */
export function problemOf(
  plan: ObjectPlan,
  code: ProblemCode,
  message: string | [cause: string, advice: string],
  path?: Path,
): Finding {
  return { problem: problemAbout(aboutPlan(plan), code, message, path) };
}

export function problemAbout(
  { ref, origin, secrets }: About,
  code: ProblemCode,
  message: string | [cause: string, advice: string],
  path?: Path,
): Problem {
  const [cause = "", advice] = [message].flat().map((text) => scrub(text, secrets));
  const problem = {
    code,
    message: cause,
    object: ref,
    ...(origin && { source: placeOf(origin, path) }),
    ...(path?.length && { field: formatPath(path) }),
  };
  return withAdvice(problem, advice);
}

/** What the server's refusal says beside its words, for whatever has to tell one problem from another. */
export function factsOf({ policy, missingRight }: ApiStatus, { secrets }: About): Partial<Problem> {
  return { ...(policy && { policy: scrub(policy, secrets) }), ...(missingRight && { missingRight }) };
}

export function faultProblems(about: About, faults: Fault[]): Problem[] {
  // A fault quotes no value, so scrubbing could only mangle a key that a secret happens to equal.
  const plain = { ...about, secrets: { ...about.secrets, values: [] } };
  const wayOut = about.isOfChart ? "To deploy the chart without it, pass --drop-unknown-fields." : "";
  return faults.map(({ path, message, isUnknownField }) =>
    problemAbout(
      plain,
      "invalid-object",
      [`${describe(about.ref)}: ${formatPath(path)} ${message}`, isUnknownField ? wayOut : ""],
      path,
    ),
  );
}

/** A refusal in the user's terms, at the line that caused it. `doing` is a verb: `create`, `update`, `delete`. */
export function explain(
  about: About,
  refusal: ApiStatus,
  doing: string,
  sent?: { manifest: Manifest; schema: Schema | undefined },
): Problem[] {
  const name = describe(about.ref);
  const hasSecrets = about.secrets.paths.length > 0;
  const said = complaintIn(refusal, { hidesValues: hasSecrets, name: about.ref.name });
  const problem = (code: ProblemCode, cause: string, advice = "", path?: Path): Problem[] => [
    { ...problemAbout(about, code, [cause, advice], path), ...factsOf(refusal, about) },
  ];

  if (refusal.category === "malformed") {
    const faults = sent ? shapeFaults(sent.manifest, sent.schema) : [];
    if (faults.length > 0) return faultProblems(about, faults);
    return problem("invalid-object", `The server cannot read ${name}: ${said}.`);
  }
  if (refusal.category === "invalid") {
    return refusal.causes.flatMap((cause) => {
      const { field = "", message = "" } = cause;
      const text = hasSecrets || message.length > 400 ? detailOf(cause) : message;
      const where = field && field !== "<nil>" ? `${field}: ` : "";
      return problem(
        "invalid-object",
        `${name} is invalid: ${where}${text.replace(/\.$/, "")}.`,
        "",
        where ? pathOfCause(cause) : undefined,
      );
    });
  }
  if (refusal.category === "missing-right") {
    return problem("forbidden", `Cannot ${doing} ${name}: ${said}.`, ASK_FOR_RIGHT);
  }
  if (refusal.status === 404 && refusal.about?.kind === "namespaces") {
    return problem(
      "namespace-missing",
      `${name} is in Namespace ${refusal.about.name}, which does not exist.`,
      "Add it to the sources, or create it.",
    );
  }
  if (refusal.category === "conflict") {
    return problem(
      "busy",
      `Cannot ${doing} ${name}, since others keep writing to it: ${said}.`,
      "Try again, or pause what writes to it.",
    );
  }
  if (refusal.category === "webhook-unavailable") {
    return problem(
      "webhook-unavailable",
      `Cannot ${doing} ${name}, since a webhook does not answer: ${said}.`,
      "Repair or remove the webhook.",
    );
  }
  const way = refusal.quota ? "Raise the quota, or make room in an earlier deploy." : "";
  return problem(
    refusal.status >= 500 ? "server-error" : "denied",
    `The cluster refuses to ${doing} ${name}: ${said}.`,
    way,
  );
}
