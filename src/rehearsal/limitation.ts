/** What a copy of a cluster cannot vouch for. */
import type { AdmissionRequest } from "../kinds/admission.ts";
import type { Problem } from "../object/problem.ts";

export interface Limitation {
  /** Why what it affects is unverified. */
  reason: string;
  affects(request: AdmissionRequest): boolean;
  /** Whether the copy cannot even be asked about what it affects. */
  isNotAsked?: boolean;
  /** Whether the cluster might accept what the copy refused with this problem. */
  excuses?(problem: Problem): boolean;
  /** Whether only a refusal is in doubt. */
  trustsAcceptance?: boolean;
}

/** For the lack of something that admission would have looked up. */
export function isDenial({ code }: Pick<Problem, "code">): boolean {
  return code === "denied";
}
