import type { ApiStatus } from "../../cluster/cluster.ts";
import { removesItself } from "../../kinds/job.ts";
import { secretFieldsOf } from "../../kinds/secret.ts";
import { pathsOf } from "../../object/annotations.ts";
import { digestOf, ownedState } from "../../object/content.ts";
import { equal, isObject } from "../../object/json.ts";
import { managerOf } from "../../object/managers.ts";
import type { Manifest } from "../../object/manifest.ts";
import { distinct, isWithin, type Path, valueAt, withValue } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";
import { byIdentity } from "../../object/schema.ts";
import { secretCopiesIn } from "../../object/secret-copies.ts";
import { secretsOf } from "../../object/secrets.ts";
import { type Fault, schemaFaults, shapeFaults } from "../../object/validate.ts";
import { annotationFaults } from "../checks/annotations.ts";
import { type DeclaredPlan, type DesiredObject, NO_HARMS, ownershipOf } from "../object-plan.ts";
import { type About, explain, faultProblems } from "../problems.ts";
import { resolveInputs } from "../references/values.ts";
import { crdOf, type DecideContext, decideInputOf, secretTextsIn, TERMINATING, whyEnding } from "./context.ts";
import { creation, decide } from "./decide.ts";
import { type DecideInput, type Decision, expectedAction, prepare, uncompared } from "./decision.ts";
import { CRD_CHANGES } from "./deferral.ts";
import { harmsOf } from "./harms.ts";

/** A declared object with all that is known of it before the server is asked. */
type Undecided = Omit<DeclaredPlan, keyof Decision> & { input: DecideInput };

/** Plans one declared object. The server is asked only if the record does not show that nothing has changed. */
export async function planObject(context: DecideContext, object: DesiredObject): Promise<DeclaredPlan> {
  const { live, entry } = object;
  const { manifest, unknowns, blockers, problems, secret } = await resolveInputs(
    object,
    context.links,
    context.resolve,
  );
  const crd = await crdOf(context, object);
  const ending = await whyEnding(context, object, manifest);
  const tainted = entry?.secrets ?? [];
  const known: Omit<Undecided, "input"> = {
    type: "declared",
    manifest,
    unknowns,
    blockers,
    problems,
    object,
    digest: digestOf(manifest),
    terms: `${context.snapshot.cluster.version} ${crd.generation ?? 0}`,
    secrets: secretsOf(secretFieldsOf(object.ref), tainted, [manifest, live]),
    tainted,
    harms: NO_HARMS,
  };

  if (entry?.manifest === known.digest && unknowns.length === 0 && !context.mustReplace(object.ref)) {
    if ((!live || ending === TERMINATING) && removesItself(manifest))
      return { ...known, ...uncompared(manifest, true), action: "unchanged", object: { ...object, live: undefined } };
    if (live && !ending && !crd.change && isAsLeft(context, known, live, secret))
      return { action: "unchanged", ...known, ...uncompared(live, true) };
  }
  return askServer(context, await undecided(context, known, ending), secret);
}

/** Whether the record shows that an object is as the last apply left it, and nothing asks for a closer look. */
function isAsLeft(
  { input }: DecideContext,
  { object: { entry }, terms, manifest, tainted }: Omit<Undecided, "input">,
  live: Manifest,
  secret: Path[],
): boolean {
  return (
    !input.flags.recheck &&
    !input.flags.removeAdded &&
    entry?.terms === terms &&
    entry.state === ownedState(live, managerOf(input.stack)) &&
    // A field that was left to others is the stack's again once they have removed it.
    pathsOf(manifest, "leave").every(
      (path) => valueAt(live, path) !== undefined || valueAt(manifest, path) === undefined,
    ) &&
    secret.every((path) => tainted.some((other) => isWithin(path, other)))
  );
}

/** Adds whose the object is, and the question for the server. `ending` says why the live object is going away. */
async function undecided(
  context: DecideContext,
  known: Omit<Undecided, "input">,
  ending: string | undefined,
): Promise<Undecided> {
  const { object, manifest, unknowns, digest } = known;
  const { ref, live, entry } = object;
  const base = await decideInputOf(context, object, manifest, unknowns);
  const ownership = live && ending !== TERMINATING ? ownershipOf(context.input.stack, object, live) : undefined;
  const isOurs = ownership?.whose === "ours";
  const adopt = ownership && (!isOurs || entry?.hook);
  const earlier = await context.earlier(object, digest, adopt === true);
  const input: DecideInput = {
    adopt,
    ...base,
    removeAdded: isOurs && context.input.flags.removeAdded,
    lastCount: isOurs ? entry?.replicas : undefined,
    isAsApplied: isOurs && entry?.manifest === digest,
    earlier: earlier.map((manifest) => prepare(manifest, base.schema, base.manager)),
    replace: ending ?? (live && context.mustReplace(ref) ? "--replace names it" : undefined),
  };
  const inherited =
    ownership?.whose === "another stack's" ? await context.input.secretsPutBy(ownership.stack, object.key) : [];
  return { ownership, input, ...known, tainted: known.tainted.concat(inherited ?? []) };
}

/** Puts an object to the server, unless it is plainly wrong or lacks a value. `secret` has its secret inputs. */
async function askServer(context: DecideContext, known: Undecided, secret: Path[]): Promise<DeclaredPlan> {
  const { object, manifest, unknowns, input } = known;
  const { live } = object;
  const exists = known.ownership !== undefined;
  const masks = masksOf(context, known, secret);
  const plan = (decision: Decision, problems?: (about: About) => Problem[]) =>
    withDecision(known, masks, decision, problems);

  const faults = localFaults(known);
  if (faults.length > 0 || annotationFaults(input.manifest).length > 0) {
    const refused = {
      ...uncompared(live ?? manifest),
      action: "refused",
      expected: exists ? "update" : "create",
    } as const;
    return plan(refused, (about) => faultProblems(about, faults));
  }
  if (!exists && unknowns.length > 0)
    return plan({ ...uncompared(live ?? manifest), action: "deferred", expected: "create" });

  const decision = asPlanned(await decide(input), known, exists);
  const harms = live && exists ? await harmsOf(context.input.stack, context.snapshot, object, live, decision) : {};
  if (decision.action === "refused" && decision.status && isFinal(decision.status, known)) {
    const { status } = decision;
    return plan(decision, (about) => explain(about, status, exists ? "update" : "create", input));
  }
  return Object.assign(plan(unknowns.length > 0 ? withoutWrite(decision) : decision), harms);
}

/** A derived value is `masked` where it is declared, where the server keeps it, and where it was before. */
function masksOf(context: DecideContext, known: Undecided, secret: Path[]): { tainted: Path[]; masked: Path[] } {
  const { manifest, input, object } = known;
  const texts = secretTextsIn(context);
  const inBoth = (paths: Path[], of: Manifest): Path[] =>
    paths.flatMap((path) => [path, byIdentity(of, input.schema, path)]);
  const tainted = distinct(inBoth(secret.concat(secretCopiesIn(manifest, texts)), input.manifest));
  const inLive = object.live ? inBoth(secretCopiesIn(object.live, texts), object.live) : [];
  return { tainted, masked: distinct(tainted.concat(known.tainted, inLive)) };
}

function withDecision(
  known: Undecided,
  { tainted, masked }: ReturnType<typeof masksOf>,
  decision: Decision,
  problemsOf?: (about: About) => Problem[],
): DeclaredPlan {
  const { ref, live, declared } = known.object;
  // The owners that a dry run shows are half of its answer, and a plan is held until the apply has ended.
  const future =
    "write" in decision ? withValue(decision.future, ["metadata", "managedFields"], undefined) : decision.future;
  const secrets = secretsOf(secretFieldsOf(ref), masked, [known.manifest, known.input.manifest, live, future]);
  const found = problemsOf?.({ ref, origin: declared.origin, secrets, isOfChart: declared.release !== undefined });
  return {
    rollout: undefined,
    ...known,
    ...decision,
    future,
    tainted,
    secrets,
    problems: known.problems.concat(found ?? []),
  };
}

/** What the record and the rest of the deploy add to the server's decision. */
function asPlanned(decision: Decision, { object: { live, entry }, input }: Undecided, exists: boolean): Decision {
  if (decision.action === "refused") return exists ? decision : { ...decision, expected: "create" };
  const isByOldSchema = input.deploy?.crd?.state === "changed" && expectedAction(decision) !== "unchanged";
  const unverified = decision.unverified ?? (isByOldSchema ? CRD_CHANGES : undefined);
  if (exists || !("write" in decision)) return { ...decision, unverified };
  // An apply that was killed between a delete and its create noted what the new object takes from the old.
  const carried = live ? undefined : entry?.carried?.filter(({ path }) => valueAt(input.manifest, path) === undefined);
  const write = carried ? creation(input, input.manifest, carried) : decision.write;
  return { ...decision, action: "create", write, unverified };
}

/** A decision that assumed the unknown values to stay as they are is only a forecast. */
function withoutWrite(decision: Decision): Decision {
  const { basis, future, isExact, invented, differences, conflicts, absorbed, warnings } = decision;
  const comparison = { basis, future, isExact, invented, differences, conflicts, absorbed, warnings };
  return { ...comparison, action: "deferred", expected: expectedAction(decision) };
}

/** With a value still missing, the server may have refused only for the lack of it. */
function isFinal({ category }: ApiStatus, { unknowns, input }: Undecided) {
  if (unknowns.length === 0 || category === "missing-right") return true;
  return category === "malformed" && shapeFaults(input.manifest, input.schema).length > 0;
}

/** What the server cannot be asked about: an object whose CRD changes, or that waits for a value. */
function localFaults({ object, digest, unknowns, input }: Undecided) {
  const { manifest, schema, deploy } = input;
  const hasBadAnnotations = !isObject(manifest.metadata.annotations ?? {});
  // The server lets a value stand that a new schema would refuse, as long as it does not change.
  if (deploy?.crd && unknowns.length === 0 && object.entry?.manifest !== digest) {
    const stands = ({ path }: Fault): boolean =>
      path.length > 1 && equal(valueAt(object.live, path.slice(0, 1)), valueAt(manifest, path.slice(0, 1)));
    const faults = schemaFaults(manifest, schema);
    if (input.replace !== undefined || !faults.every(stands)) return faults;
  }
  return deploy?.crd || unknowns.length > 0 || hasBadAnnotations ? shapeFaults(manifest, schema) : [];
}
