import type { Answer, ApiStatus } from "../../cluster/cluster.ts";
import { mentionsKind } from "../../cluster/status.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isInEveryNamespace } from "../../kinds/namespace.ts";
import { reservationsOf } from "../../kinds/reservations.ts";
import { parseJson, stringifyJson } from "../../object/json.ts";
import { describe, type Manifest } from "../../object/manifest.ts";
import { hasDuplicateKeys } from "../../object/overlay.ts";
import { type Path, valueAt, without, withValue } from "../../object/path.ts";
import { shapeFaults } from "../../object/validate.ts";
import { addressOf, type Comparison, type DecideInput, type Write } from "./decision.ts";
import { breaksKeptRule, deferralFor } from "./deferral.ts";
import { createHash } from "node:crypto";
import { diff } from "../../object/diff.ts";
import { leaves } from "../../object/field-set.ts";
import { lazy } from "../../object/lazy.ts";
import type { UpdateCandidate } from "./candidate.ts";

/**
 * Dry-runs one write. What the server would wrongly refuse is left out of the request or given a stand-in, and is put
 * back in the answer. A node port that is freed by then gets a stand-in, so that every rule about it is still checked.
 */
export async function dryRun(
  input: DecideInput,
  method: Write["method"],
  body: Manifest,
  withheld: Path[] = [],
): Promise<Answer> {
  if (withheld.length > 0 || reservationsOf(body).length > 0) return dryRunEdited(input, method, body, withheld);
  const answer = await ask(input, method, body);
  return answer.ok ? answer : ((await byKeptRule(input, method, body, answer.refusal)) ?? answer);
}

async function dryRunEdited(
  input: DecideInput,
  method: Write["method"],
  body: Manifest,
  withheld: Path[],
): Promise<Answer> {
  const { live, deploy } = input;
  const own = method === "create" ? reservationsOf(live).map(({ what }) => what) : [];
  const freed = reservationsOf(body).filter(
    ({ what, escapesDryRun }) => !escapesDryRun && (deploy?.freed.has(what) || own.includes(what)),
  );
  const names = [...new Set(freed.map(({ what }) => what))];
  const edits = [
    ...withheld.map((path) => ({ path, value: undefined })),
    ...freed.flatMap(({ what, paths, standIn }) =>
      paths.map((path) => ({ path, value: standIn?.(names.indexOf(what)) })),
    ),
  ];

  const sent = edits.reduce((object, { path, value }) => withValue(object, path, value), body);
  const answer = await ask(input, method, sent);
  if (answer.ok) {
    const restore = (object: Manifest, { path }: { path: Path }) =>
      withValue(object, path, valueAt(body, path) ?? valueAt(object, path));
    return { ...answer, object: edits.reduce(restore, answer.object) };
  }
  const standIns = edits.flatMap(({ path, value }) =>
    value ? [[`${value}`, stringifyJson(valueAt(body, path))] as const] : [],
  );
  return (
    (await byKeptRule(input, method, sent, answer.refusal)) ?? { ok: false, refusal: quoting(answer.refusal, standIns) }
  );
}

/** A refusal that quotes the user's values in place of their stand-ins. */
function quoting(refusal: ApiStatus, standIns: (readonly [string, string])[]): ApiStatus {
  const restored = (text = ""): string =>
    standIns.reduce((rest, [standIn, real]) => rest.replaceAll(standIn, real), text);
  const causes = refusal.causes.map((cause) => ({ ...cause, message: restored(cause.message) }));
  return standIns.length > 0 ? { ...refusal, message: restored(refusal.message), causes } : refusal;
}

/** A field that a CRD is about to gain stops the server before it comes to the rules, so it is asked again without. */
async function byKeptRule(
  input: DecideInput,
  method: Write["method"],
  body: Manifest,
  refusal: ApiStatus,
): Promise<Answer | undefined> {
  const crd = input.deploy?.crd;
  if (crd?.state !== "changed" || refusal.category !== "malformed") return undefined;
  const unreadable = shapeFaults(body, crd.before).flatMap(({ path }) => (path[0] === "metadata" ? [] : [path]));
  if (unreadable.length === 0) return undefined;
  const answer = await ask(input, method, without(body, unreadable));
  return !answer.ok && breaksKeptRule(input, answer.refusal) ? answer : undefined;
}

function ask({ cluster, manager, resource }: DecideInput, method: Write["method"], body: Manifest): Promise<Answer> {
  return cluster.dryRunner.write(method, addressOf({ resource, manifest: body }), body, manager);
}

export function creationMethod({ schema }: DecideInput, body: Manifest): "apply" | "create" {
  return hasDuplicateKeys(body, schema) ? "create" : "apply";
}

/**
 * Asks whether the object could be created once the rest of the deploy is done, and its old self is gone. Where the
 * server accepts it without showing it, there is no `future`.
 */
export async function dryCreate(
  input: DecideInput,
  body: Manifest,
): Promise<
  | ({ ok: true; future?: Manifest } & Pick<Comparison, "warnings" | "unverified" | "denial">)
  | { ok: false; refusal: ApiStatus }
> {
  const { deploy, live } = input;
  const { namespace } = body.metadata;
  const lookedUp = (kindOf(body).needs?.(body) ?? []).filter((need) => need.checkedAt?.length);
  const missing = lookedUp.filter((need) => deploy?.creates(need));
  const reasons = [
    ...(deploy?.standIn
      ? [`Namespace ${namespace} does not exist yet, so the dry run used Namespace ${deploy.standIn} instead`]
      : []),
    ...missing.map((need) => `${describe(need)} does not exist yet`),
  ];
  const moved = withValue(body, ["metadata", "namespace"], deploy?.standIn ?? namespace);
  const method = live || deploy?.standIn ? "create" : creationMethod(input, body);
  const answer = await dryRun(
    input,
    method,
    moved,
    missing.flatMap((need) => need.checkedAt ?? []),
  );

  if (answer.ok) {
    const future = withValue(answer.object, ["metadata", "namespace"], namespace);
    return { ok: true, future, unverified: reasons[0], warnings: answer.warnings };
  }
  const { refusal } = answer;
  // A taken name is noticed only after validation and admission have passed.
  if (refusal.category === "already-exists") return { ok: true, unverified: reasons[0], warnings: [] };
  if ((refusal.category === "invalid" || refusal.category === "malformed") && !deferralFor(input, refusal))
    return answer;
  if (deploy?.standIn) {
    if (lacksNeed(input, body, refusal)) return answer;
    const mayCreate =
      refusal.category !== "missing-right" ||
      (await input.cluster.dryRunner.can("create", { resource: input.resource, namespace }));
    if (mayCreate) return { ok: true, unverified: `Namespace ${namespace} does not exist yet`, warnings: [] };
  }
  const deferral = deferralFor(input, refusal);
  return deferral ? { ok: true, ...deferral, warnings: [] } : answer;
}

/** Whether admission missed something that the new Namespace will lack too. */
function lacksNeed({ deploy }: DecideInput, body: Manifest, refusal: ApiStatus): boolean {
  return (kindOf(body).needs?.(body) ?? []).some(
    (need) =>
      need.checkedAt?.length && !deploy?.creates(need) && !isInEveryNamespace(need) && mentionsKind(refusal, need.kind),
  );
}

/**
 * The object as a fresh create would make it, if the server will show that. Each is asked once, when first needed.
 * A replacement starts `alone`. An update is measured against a create `amongOthers`, with the fields that they added,
 * since the server may work a default out from those.
 */
export function freshCreates(input: DecideInput, candidate: UpdateCandidate, body: Manifest) {
  const alone = lazy(() => dryCreateAside(input, body));
  const amongOthers = lazy(async () => {
    const added = addedByOthers(candidate, body).filter(([root]) => root !== "metadata");
    const whole = added.reduce((object, path) => withValue(object, path, valueAt(candidate.merged(), path)), body);
    return (whole === body ? undefined : await dryCreateAside(input, whole)) ?? alone();
  });
  return { alone, amongOthers };
}

/** The fields that others set, and that an update would leave beside those of `body`. */
export function addedByOthers({ merged, others }: UpdateCandidate, body: Manifest): Path[] {
  return others
    .flatMap(({ fields }) => leaves(fields))
    .filter((path) => valueAt(body, path) === undefined && valueAt(merged(), path) !== undefined);
}

/** The server shows the object that it would create only under a name that is free. */
export async function dryCreateAside(input: DecideInput, body: Manifest): Promise<Manifest | undefined> {
  const { name } = body.metadata;
  const token = createHash("sha256").update(`${input.live?.metadata.uid} ${name}`).digest("hex").slice(0, 8);
  const twin =
    kindOf(body).renamed?.(body, token) ??
    withValue(body, ["metadata", "name"], name.slice(0, Math.max(1, name.length - token.length)) + token);
  const creation = await dryCreate(input, twin);
  if (!creation.ok || !creation.future) return undefined;
  // The server copies a name into other fields, such as a Job's labels.
  const text = stringifyJson(creation.future).replaceAll(twin.metadata.name, () => JSON.stringify(name).slice(1, -1));
  return diff(body, twin).reduce(
    (object, { path, before }) => withValue(object, path, before),
    parseJson(text) as Manifest,
  );
}
