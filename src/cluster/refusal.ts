import { type Json, jsonIn, listAt, textAt } from "../object/json.ts";
import { LeadlineError, type Problem } from "../object/problem.ts";
import type { Refusal } from "./cluster.ts";

/** A refused read. */
export class RefusedError extends LeadlineError {
  readonly refusal: Refusal;

  constructor(refusal: Refusal, doing: string) {
    super(refusalProblem(refusal, doing));
    this.refusal = refusal;
  }
}

/**
 * `doing` continues "Cannot …", as in `list Secrets in shop`. The server's message is quoted, so mask the refusal of a
 * write that carried secret values.
 */
export function refusalProblem({ status, message }: Refusal, doing: string): Problem {
  const said = `Cannot ${doing}: ${message.replace(/\.$/, "") || "the server gives no reason"}`;
  if (status !== 403) return { code: "server-error", message: `${said} (HTTP ${status}).` };
  const advice = / cannot \w+ (resource|path) /.test(message) ? " Ask the cluster's administrator for that right." : "";
  return { code: "forbidden", message: `${said}.${advice}` };
}

/** A failure, from the server's `Status` or from whatever a gateway sent in its place. */
export function refusalOf({ status, text }: { status: number; text: string }): Refusal {
  const body = jsonIn(text);
  if (textAt(body, "kind") !== "Status") {
    const message = textAt(body, "message") ?? text.replace(/<[^>]*>/g, " ").replace(/[\s\p{Cc}]+/gu, " ");
    return { status, reason: status === 404 ? "NotFound" : "", message: message.trim().slice(0, 200), causes: [] };
  }
  const about = texts(body, "details.", ["kind", "name"]);
  return {
    status,
    reason: textAt(body, "reason") ?? "",
    message: textAt(body, "message") ?? "",
    causes: listAt(body, "details.causes").map((cause) => texts(cause, "", ["reason", "message", "field"])),
    ...((about.kind ?? about.name) && { about }),
  };
}

function texts(value: Json | undefined, prefix: string, keys: string[]): Record<string, string> {
  return Object.fromEntries(
    keys.flatMap((key) => {
      const text = textAt(value, prefix + key);
      return text ? [[key, text]] : [];
    }),
  );
}
