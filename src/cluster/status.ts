/** The server's refusals. Their English is read here, and in `kinds/admission-message.ts` where controllers repeat it. */
import { EXCEEDED_QUOTA, exceededQuotaIn } from "../kinds/admission-message.ts";
import { ROLES } from "../kinds/rbac.ts";
import { type Json, jsonIn, listAt, textAt } from "../object/json.ts";
import type { Manifest, ObjectRef } from "../object/manifest.ts";
import type { Path } from "../object/path.ts";
import { LeadlineError, type Problem, withAdvice } from "../object/problem.ts";
import type { ApiStatus, StatusCategory, StatusCause } from "./cluster.ts";

/** A refused read. */
export class RefusedError extends LeadlineError {
  readonly refusal: ApiStatus;

  constructor(refusal: ApiStatus, doing: string) {
    super(refusalProblem(refusal, doing));
    this.refusal = refusal;
  }
}

/**
 * `doing` continues "Cannot …", as in `list Secrets in shop`. The server's message is quoted, so mask the refusal of a
 * write that carried secret values.
 */
export function refusalProblem(refusal: ApiStatus, doing: string): Problem {
  const { status, message, category, policy, missingRight } = refusal;
  const complaint = category === "missing-right" ? complaintIn(refusal) : message.replace(/\.$/, "");
  const said = `Cannot ${doing}: ${complaint || "the server gives no reason"}`;
  if (category === "policy") return { code: "denied", message: `${said}.`, policy };
  if (status !== 403) return { code: "server-error", message: `${said} (HTTP ${status}).` };
  const problem: Problem = { code: "forbidden", message: `${said}.`, ...(missingRight && { missingRight }) };
  return withAdvice(problem, category === "missing-right" ? ASK_FOR_RIGHT : undefined);
}

export const ASK_FOR_RIGHT = "Ask the cluster's administrator for that right.";

/** A failure, from the server's `Status` or from whatever a gateway sent in its place. */
export function statusOf({ status, text }: { status: number; text: string }): ApiStatus {
  const body = jsonIn(text);
  if (textAt(body, "kind") !== "Status") {
    const message = textAt(body, "message") ?? text.replace(/<[^>]*>/g, " ").replace(/[\s\p{Cc}]+/gu, " ");
    const reason = status === 404 ? "NotFound" : "";
    return classified({ status, reason, message: message.trim().slice(0, 200), causes: [] });
  }
  const about = texts(body, "details.", ["kind", "name"]);
  return classified({
    status,
    reason: textAt(body, "reason") ?? "",
    message: textAt(body, "message") ?? "",
    causes: listAt(body, "details.causes").map((cause) => texts(cause, "", ["reason", "message", "field"])),
    ...((about.kind ?? about.name) && { about }),
  });
}

function texts(value: Json | undefined, prefix: string, keys: string[]): Record<string, string> {
  return Object.fromEntries(
    keys.flatMap((key) => {
      const text = textAt(value, prefix + key);
      return text ? [[key, text]] : [];
    }),
  );
}

type RawStatus = Omit<ApiStatus, "category">;

function classified(raw: RawStatus): ApiStatus {
  // On an update, the allocator finds this ahead of validation, and reports it as a failure of its own.
  if (raw.status === 500 && raw.message.includes("duplicate nodePort"))
    return { ...raw, category: "invalid", causes: [{ field: "spec.ports", message: raw.message }] };
  const category = categoryOf(raw);
  const policy = category === "policy" ? POLICY.exec(raw.message)?.[1] : undefined;
  const quota = category === "quota-exceeded" ? exceededQuotaIn(raw.message) : undefined;
  const missingRight = category === "missing-right" ? missingRightIn(raw.message) : undefined;
  return {
    ...raw,
    category,
    ...(policy && { policy }),
    ...(quota && { quota }),
    ...(missingRight && { missingRight }),
  };
}

function missingRightIn(message: string): ApiStatus["missingRight"] {
  const [, verb, resource = "", group = ""] =
    /cannot (\w+) resource "([^"]+)" in API group "([^"]*)"/.exec(message) ?? [];
  return verb ? { verb, resource, group } : undefined;
}

/** The words in which the server names the resource of a missing right. */
export function resourceAsDenied({ resource, group }: NonNullable<ApiStatus["missingRight"]>): string {
  return `resource "${resource}" in API group "${group}"`;
}

const POLICY = /(?:ValidatingAdmissionPolicy|forbidden: policy) '([^']*)'/;
const UNREADABLE =
  /typed patch object|failed to convert new object|cannot unmarshal|illegal base64|quantities must match|unrecognized type/;

/** Admission answers 403 for many reasons, and only the words tell them apart. */
const FORBIDDEN: [RegExp, StatusCategory][] = [
  // Kubernetes 1.29 gives no reason when an apply needs the right to create.
  [/cannot \w+ (resource|path) |is forbidden: $/, "missing-right"],
  [/attempting to grant RBAC/, "escalation"],
  [EXCEEDED_QUOTA, "quota-exceeded"],
  [/failed quota: .* must specify/, "quota-requirement"],
  [/violates PodSecurity/, "pod-security"],
  [/(minimum|maximum) \S+ usage per|limit to request ratio per/, "limit-range"],
];

/** A webhook or a policy chooses its own code and words, so those are told first. */
function categoryOf({ status, reason, message, causes }: RawStatus): StatusCategory {
  if (/^admission webhook ".*" denied/.test(message)) return "denied";
  if (POLICY.test(message)) return "policy";
  if (status >= 500 && message.includes("failed calling webhook")) return "webhook-unavailable";
  if (status === 400 || (status === 500 && UNREADABLE.test(message))) return "malformed";
  if (status === 422 && causes.some((cause) => cause.field || cause.reason)) return "invalid";
  if (status === 403) return FORBIDDEN.find(([words]) => words.test(message))?.[1] ?? "denied";
  if (status === 404) return "not-found";
  if (status === 409) return reason === "AlreadyExists" ? "already-exists" : "conflict";
  return status === 429 || status >= 500 ? "server-error" : "denied";
}

/** A 500 that the same request would get again: the server answers so when the object itself is at fault. */
const BAD_OBJECT =
  /failed to (create typed|create manager|convert|merge|prune|update ManagedFields|decode|add back)|^(errors:\s+)?\.[\w.]+.*: |too large|resourceVersion should not be set|larger than max|denied the request|cannot unmarshal|unable to convert|invalid (object|JSON patch)/i;

/** A 500 that comes from the server's own storage or network. */
const TRANSIENT = /etcdserver|rpc error|connection|time[d ]*out|deadline|try again/i;

/** What the server says when a webhook or an aggregated API behind it does not answer. */
const DEAD_BACKEND =
  /failed calling webhook|conversion webhook for|^service unavailable$|error trying to reach service/;

/** What lies behind a failure of the server's own, which decides whether the request is worth sending again. */
export function serverFailureIn({
  status,
  category,
  message,
}: ApiStatus): "dead-backend" | "bad-object" | "transient" | undefined {
  if (DEAD_BACKEND.test(message)) return "dead-backend";
  if (status === 500 && (category === "invalid" || BAD_OBJECT.test(message))) return "bad-object";
  return status !== 500 || TRANSIENT.test(message) ? "transient" : undefined;
}

const OUT_OF_RANGE = /not configured (for dual-stack|on this cluster)|not in the valid range|failed to allocate IP/;

/** Whether a refusal is only for addresses or ports that this cluster's network lacks. Another cluster's may have them. */
export function isOfTheNetwork({ message, causes }: ApiStatus): boolean {
  return (causes.length > 0 ? causes : [{ message }]).every((cause) => OUT_OF_RANGE.test(cause.message ?? ""));
}

/** The binding and the role that an access review's reason names. It names none unless RBAC gave the right. */
export function grantorsIn(reason = ""): ObjectRef[] {
  const [, kind, binding = "", roleKind = "", role = ""] =
    /RBAC: allowed by (\w+) "([^"]*)" of (\w+) "([^"]*)"/.exec(reason) ?? [];
  if (!kind) return [];
  const [name = "", namespace] = binding.split("/");
  const { apiVersion } = ROLES;
  return [
    { apiVersion, kind, namespace, name },
    { apiVersion, kind: roleKind, namespace: roleKind === ROLES.kind ? namespace : undefined, name: role },
  ];
}

/** The entry of `managedFields` that a conflict's cause names. */
export function ownerIn({ message = "" }: StatusCause): { manager?: string; subresource?: string } {
  const [, manager, subresource] = /"([^"]*)"(?: with subresource "([^"]*)")?/.exec(message) ?? [];
  return { manager, subresource };
}

/** Whether a cause comes from this CEL rule of a CRD, whose message, or else whose text, it ends with. */
export function isBreachOf({ message = "" }: StatusCause, rule: Json): boolean {
  return message.endsWith((textAt(rule, "message") ?? textAt(rule, "rule") ?? "").trim());
}

/** Whether a refusal speaks of a kind, as when admission looked one up and did not find it. */
export function mentionsKind({ message }: ApiStatus, kind: string): boolean {
  return message.toLowerCase().includes(kind.toLowerCase());
}

/**
 * The server's words, without the part that only repeats the object's `name`. With `hidesValues`, they end before a
 * value that it could not read.
 */
export function complaintIn({ category, message }: ApiStatus, { hidesValues = false, name = "" } = {}): string {
  const said = message.replace(/\.$/, "");
  if (category === "missing-right") return said.replace(/^.*? is forbidden: /, "") || "it is forbidden";
  if (category !== "malformed")
    return said.replace(/(?<=^|: )\S+ "([^"]+)" is (?:forbidden|invalid): /, (all, named) =>
      named === name ? "" : all,
    );
  const shown = hidesValues ? said.replace(/(, got |: "|: ').*/s, "") : said;
  return shown.replace(/^failed to create typed patch object \(.*?\): /, "");
}

/** The field that a cause names. The server writes `spec.ports[0].port` and `data[tls.key]`, and `<nil>` for the root. */
export function pathOfCause({ field = "" }: StatusCause): Path {
  if (field === "<nil>") return [];
  return [...field.matchAll(/\[(\d+)\]|\[([^\]]*)\]|([^.[\]]+)/g)].map(([, index, key, name]) =>
    index ? Number(index) : (key ?? name ?? ""),
  );
}

/** What a cause says, without the value that it quotes, which may be a whole pod template. */
export function detailOf({ message = "" }: StatusCause): string {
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

/** The answer, or nothing where the user may not ask. */
export function ifAllowed<T>(asking: Promise<T>): Promise<T | undefined> {
  return asking.catch((error: unknown) => {
    if (error instanceof RefusedError && error.refusal.status === 403) return undefined;
    throw error;
  });
}

/** A kind has no objects if its CRD has gone since discovery, as it has when the same apply deletes it. */
export function ifServed(listing: Promise<Manifest[]>): Promise<Manifest[]> {
  return listing.catch((error: unknown) => {
    if (error instanceof RefusedError && error.refusal.status === 404) return [];
    throw error;
  });
}
