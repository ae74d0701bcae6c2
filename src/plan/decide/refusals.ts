import type { Refusal } from "../../cluster/cluster.ts";

export type Cause = Refusal["causes"][number];

/** Whether the kind's own validation said no, and not a policy or a webhook, which may answer 422 as well. */
export function isValidation({ status, message, causes }: Refusal): boolean {
  const byPolicy = /^admission webhook ".*" denied|ValidatingAdmissionPolicy '/.test(message);
  return status === 422 && !byPolicy && causes.some((cause) => cause.field || cause.reason);
}

/** Whether the server could not even read the object: an unknown field, or a wrong type. */
export function isMalformed({ status, message }: Refusal): boolean {
  if (message.startsWith("admission webhook")) return false;
  return (
    status === 400 ||
    (status === 500 &&
      /typed patch object|failed to convert new object|cannot unmarshal|illegal base64|quantities must match|unrecognized type/.test(
        message,
      ))
  );
}

/** Whether the request itself was not judged: the object had moved on, or the server failed. */
export function isNoAnswer(refusal: Refusal): boolean {
  return [404, 409, 429].includes(refusal.status) || (refusal.status >= 500 && !isMalformed(refusal));
}

/** Kubernetes 1.29 gives no reason when an apply needs the right to create. */
export function isMissingRight({ status, message }: Refusal): boolean {
  return status === 403 && /cannot \w+ resource|is forbidden: $/.test(message);
}

export function isDeadWebhook({ status, message }: Refusal): boolean {
  return status >= 500 && message.includes("failed calling webhook");
}

/** For each resource that a quota ran out of: what was asked for, and how much was free. */
export function quotaShortfall({
  status,
  message,
}: Refusal): Map<string, Record<"requested" | "used" | "limited", string>> | undefined {
  const match =
    status === 403 ? /exceeded quota: .*, requested: (\S+), used: (\S+), limited: (\S+)/.exec(message) : null;
  if (!match) return undefined;
  const [requested, used, limited] = match
    .slice(1)
    .map((list) => new Map(list.split(",").map((pair) => pair.split("=") as [string, string])));
  return new Map(
    [...(requested ?? [])].map(([name, amount]) => [
      name,
      { requested: amount, used: used?.get(name) ?? "0", limited: limited?.get(name) ?? "0" },
    ]),
  );
}

/** What a cause says, without the value that it quotes, which may be a whole pod template. */
export function detailOf({ message = "" }: Cause): string {
  const [, type = "", rest = message] =
    /^(Invalid value|Unsupported value|Duplicate value|Not found|Forbidden|Required value): (.*)$/s.exec(message) ?? [];
  const detail = type === "Forbidden" || type === "Required value" || !type ? rest : afterValue(rest);
  return detail.split("\n")[0]?.trim() || type || message;
}

function afterValue(text: string): string {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"|[{[(]|[}\])]|: /g)) {
    if (token === ": " && depth === 0) return text.slice(index + 2);
    if ("{[(".includes(token)) depth++;
    if ("}])".includes(token)) depth--;
  }
  return "";
}
