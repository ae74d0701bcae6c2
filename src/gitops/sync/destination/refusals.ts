import type { Answer } from "../../../cluster/cluster.ts";
import type { Problem } from "../../../object/problem.ts";
import { servedKindsOf } from "../../../plan/observe/served-kinds.ts";
import type { Destination } from "./destination.ts";
import { explainRefusal, problemWith, type Target } from "./target.ts";

/** The problems in the server's answer about `target`; none if it passed. */
export async function problemsIn(destination: Destination, target: Target, answer: Answer): Promise<Problem[]> {
  if (answer.ok) return [];
  const [live, schema] = await Promise.all([destination.get(target.ref), destination.schemaOf(target.ref)]);
  return explainRefusal(target, answer.refusal, live, schema);
}

export async function unknownKind(destination: Destination, target: Target): Promise<Problem> {
  const discovery = await destination.cluster.discovery({ refresh: true });
  const { code, message } = servedKindsOf(discovery, []).whyUnknown(target.ref, "the repository");
  return problemWith(target, code, message);
}
