import type { Answer, ApiStatus } from "../../cluster/cluster.ts";
import type { DryRunner } from "../../cluster/connected.ts";
import { pathOfCause } from "../../cluster/status.ts";
import { mergeSchemaOf } from "../../kinds/controller-revision.ts";
import { differOnlyInStatus, ownedState, withoutServerFields } from "../../object/content.ts";
import { toFieldsV1 } from "../../object/field-set.ts";
import { equal, type Json } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { isWithin, overlaps, type Path, valueAt, without, withValue } from "../../object/path.ts";
import { blame, isAllBlamed, reasonOf } from "./blame.ts";
import { type UpdateCandidate, updateCandidateOf } from "./candidate.ts";
import { compare, inventedIn } from "./compare.ts";
import { clearedByServer, conflictsAcrossVersions, conflictsOf } from "./conflicts.ts";
import { addressOf, type Comparison, type DecideInput, type Decision, uncompared, type Write } from "./decision.ts";
import { addedByOthers, creationMethod, dryCreate, freshCreates } from "./dry-run.ts";
import { deferralFor } from "./deferral.ts";
import { findInPlace, type InPlace } from "./in-place.ts";
import { declaredFields } from "./ownership.ts";

const NEW_CRD =
  "its CustomResourceDefinition is written in the same deploy, so it was checked only against that schema";
const IGNORED = "it accepts this change to an existing object, but does not make it";

/** How often a decision starts again for an object that others keep writing to. */
const MOST_TRIES = 50;

/**
 * What it takes to bring one object to its declared state, found by dry runs alone. An object is replaced only when no
 * update in place gets there and the server would create the new one.
 *
 * If someone has written since the object was read, the dry run of a full update meets a conflict, and that of an apply
 * answers with another version, whose news would pass for the deploy's. The decision then starts again. While only the
 * status moves, the answers so far still hold, and each try gets further than the last.
 */
export async function decide(given: DecideInput): Promise<Decision> {
  const input = { ...given, schema: mergeSchemaOf(given.manifest, given.schema) };
  const { reader, dryRunner } = input.cluster;
  let answers: { method: string; body: Manifest; answer: Answer }[] = [];
  let { live } = input;
  let version = live?.metadata.resourceVersion;

  for (let tries = 1; live; tries++) {
    let conflict: Answer | undefined;
    let hasMoved = false;
    const write: DryRunner["write"] = async (method, at, body, manager) => {
      const known = answers.find((one) => one.method === method && equal(one.body, body))?.answer;
      if (known) return known;
      if (conflict && method === "update") return conflict;
      const sent = method === "update" ? withValue(body, ["metadata", "resourceVersion"], version) : body;
      const answer = await dryRunner.write(method, at, sent, manager);
      if (!answer.ok && answer.refusal.category === "conflict") conflict = answer;
      else answers.push({ method, body, answer });
      hasMoved ||= method === "apply" && answer.ok && answer.object.metadata.resourceVersion !== version;
      return answer;
    };
    const decision = await decideExisting(
      { ...input, live, cluster: { reader, dryRunner: { ...dryRunner, write } } },
      live,
    );
    if ((!conflict && !hasMoved) || tries === MOST_TRIES) return { ...decision, basis: live };

    const now = await reader.get(addressOf(input));
    // Whose a new object of that name is, nobody has checked. A write that names the old one leaves it alone.
    if (now && now.metadata.uid !== live.metadata.uid) return { ...decision, basis: live };
    version = now?.metadata.resourceVersion;
    if (now && differOnlyInStatus(live, now)) continue;
    answers = [];
    live = now;
  }
  return decideNew({ ...input, live: undefined });
}

async function decideNew(input: DecideInput): Promise<Decision> {
  const { manifest, deploy } = input;
  const meant = { action: "create", write: creation(input, manifest, []), ...uncompared(manifest) } as const;
  if (deploy?.crd?.state === "new") return { ...meant, unverified: NEW_CRD };
  const created = await dryCreate(input, manifest);
  if (!created.ok) return { ...uncompared(manifest), action: "refused", expected: "create", status: created.refusal };
  const { future = manifest, unverified, denial, warnings } = created;
  const isExact = future !== manifest && !unverified;
  return { ...meant, future, isExact, invented: inventedIn(future, manifest), unverified, denial, warnings };
}

async function decideExisting(input: DecideInput, live: Manifest): Promise<Decision> {
  const candidate = updateCandidateOf(input, live);
  const carried = candidate.carried.map((path) => ({ path, value: valueAt(live, path) ?? null }));
  const write = creation(input, input.replace ? input.manifest : candidate.manifest, carried);
  const meant = (): Comparison => comparison(input, candidate, candidate.merged());
  const deferred = (deferral: Pick<Comparison, "unverified" | "denial">): Decision => {
    const compared = meant();
    return { ...compared, ...deferral, action: "deferred", expected: inPlaceAction(compared) };
  };
  const refused = (status: ApiStatus): Decision => {
    const compared = meant();
    return { ...compared, action: "refused", expected: inPlaceAction(compared), status };
  };

  if (input.deploy?.crd?.state === "new") {
    if (!input.replace) return deferred({ unverified: NEW_CRD });
    return { ...meant(), action: "replace", reason: input.replace, write, unverified: NEW_CRD };
  }
  const fresh = freshCreates(input, candidate, write.body);
  const inPlace = input.replace ? undefined : await findInPlace(input, candidate, fresh.amongOthers);
  if (inPlace?.found === "way") return updated(input, candidate, inPlace);

  const refusal = inPlace?.found === "refusal" ? inPlace.refusal : undefined;
  const deferral = refusal && deferralFor(input, refusal);
  if (deferral) return deferred(deferral);
  // What only the object's status forbids, such as dropping a version that is still stored, a replace would destroy.
  if (refusal && (refusal.category !== "invalid" || refusal.causes.some((cause) => pathOfCause(cause)[0] === "status")))
    return refused(refusal);
  const created = await dryCreate(input, write.body);
  if (!created.ok) return refused(created.refusal);

  const shown = await fresh.alone();
  const future = shown ?? without(candidate.merged(), addedByOthers(candidate, write.body));
  const compared = comparison(input, candidate, future, inventedIn(future, write.body));
  if (compared.differences.length === 0 && !input.replace) return { ...compared, action: "unchanged", future: live };
  const { unverified, denial } = created;
  const replace = {
    ...compared,
    action: "replace",
    write,
    isExact: !!shown && !unverified,
    unverified,
    denial,
  } as const;
  if (refusal) {
    const differences = await blame(input, live, future, compared.differences, refusal);
    return { ...replace, reason: reasonOf(refusal), isReasonInFields: isAllBlamed(refusal, differences), differences };
  }
  const ignored = inPlace?.found === "no-effect" ? inPlace.paths : [];
  const differences = compared.differences.map((one) =>
    ignored.some((path) => overlaps(path, one.path)) ? { ...one, forcesReplace: IGNORED } : one,
  );
  const isReasonInFields = !input.replace && differences.some((one) => "forcesReplace" in one);
  return { ...replace, reason: input.replace ?? IGNORED, isReasonInFields, differences };
}

function updated(
  input: DecideInput,
  candidate: UpdateCandidate,
  { write, future, cleared, warnings }: InPlace & { found: "way" },
): Decision {
  const { live } = candidate;
  const lost = [
    ...cleared,
    ...clearedByServer(candidate, future).filter((path) => !cleared.some((other) => isWithin(path, other))),
  ];
  const compared = comparison(input, candidate, future, inventedIn(future, candidate.manifest, live), lost);
  const conflicts = [
    ...compared.conflicts,
    ...(write.method === "apply" ? conflictsAcrossVersions(candidate, future) : []),
  ];
  const exact = { ...compared, isExact: true, conflicts, warnings };
  if (compared.differences.length > 0) return { action: "update", write, ...exact };
  const isNeeded =
    !equal(withoutServerFields(live), withoutServerFields(future)) ||
    candidate.absorbed.length > 0 ||
    ownedState(live, input.manager) !== ownedState(future, input.manager);
  return isNeeded ? { ...exact, action: "bookkeeping", write } : { ...exact, action: "unchanged" };
}

function comparison(
  input: DecideInput,
  candidate: UpdateCandidate,
  future: Manifest,
  invented: Path[] = [],
  cleared: Path[] = [],
): Comparison {
  return {
    ...uncompared(future),
    invented,
    differences: compare(input, candidate.live, future, invented),
    conflicts: conflictsOf(candidate, future, cleared, input.schema),
    absorbed: [...new Set(candidate.absorbed.flatMap(({ manager }) => manager ?? []))],
  };
}

function inPlaceAction({ differences }: Comparison): "update" | "unchanged" {
  return differences.length > 0 ? "update" : "unchanged";
}

/** The write that creates an object, with values that it starts out with and that the stack does not own. */
export function creation(input: DecideInput, manifest: Manifest, carried: { path: Path; value: Json }[]): Write {
  const body = carried.reduce((object, { path, value }) => withValue(object, path, value), manifest);
  const method = creationMethod(input, body);
  if (method === "apply" && carried.length === 0) return { method, body };
  return { method, body, carried, owns: toFieldsV1(declaredFields(manifest, input.schema)) };
}
