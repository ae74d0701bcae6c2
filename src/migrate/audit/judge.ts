/** Puts one claim to the server, by dry runs alone, and says where the two disagree. */
import type { Cluster } from "../../cluster/cluster.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { content } from "../../object/content.ts";
import { diff } from "../../object/diff.ts";
import type { FieldChange } from "../../object/field-change.ts";
import { describe, type Manifest, refOf } from "../../object/manifest.ts";
import { formatPath } from "../../object/path.ts";
import { decide } from "../../plan/decide.ts";
import { addressOf, type Blamed, type Decision, type Deploy, type Subject } from "../../plan/decide/subject.ts";
import type { Tool } from "../claim.ts";
import { type Resolved, typeOf } from "../draft.ts";
import { type Case, isSameObject, keyOfSide } from "./case.ts";
import { cannotJudge, type Objection, type Verdict } from "./finding.ts";
import * as say from "./objections.ts";
import { applierOf, subjectOf } from "./subject.ts";

export interface Court {
  tool: Tool;
  cluster: Cluster;
  deployFor(manifest: Manifest): Deploy;
  /** The address that deletes each object, by the object's key. */
  deleters: Map<string, string>;
}

export async function judge(court: Court, current: Case): Promise<Verdict> {
  const { claim, before, after, live, staging } = current;
  if (claim.claimed === "delete") {
    const reason = claim.partial ? "Its fields leave the object." : "It is no longer declared.";
    return { needed: "delete", reason, objections: [] };
  }
  const obstacle = obstacleIn(current);
  if (claim.claimed === "create" && !claim.partial) return judgeCreate(court, current, obstacle);
  if (obstacle || !after) return cannotJudge(obstacle ?? "The plan does not hold the new state.");

  if (before && !isSameObject(before, after) && !claim.partial) {
    const name = after.manifest.metadata.name;
    const holder = name ? await court.cluster.get(addressOf(after)) : undefined;
    const created = await judgeCreate(court, { ...current, before: undefined, live: holder });
    const fields = fieldsOf(diff({ ...refOf(before.manifest) }, { ...refOf(after.manifest) }));
    return { ...created, needed: "replace", reason: "An object cannot change its name, namespace or kind.", fields };
  }
  if (!live) {
    if (claim.claimed === "create")
      return { needed: "create", reason: "Its object does not exist yet.", objections: [] };
    const why = staging?.failure ?? "the plan does not hold all of it";
    return cannotJudge(
      staging
        ? `The sandbox cannot rebuild the object as it was: ${why}. Audit against the live cluster.`
        : `${describe(refOf(after.manifest))} is not in this cluster. Check the context, or pass --sandbox.`,
    );
  }
  const subject = subjectOf(current, after, court.cluster, court.deployFor(after.manifest));
  return claim.partial ? judgePatch(court, current, subject, live) : judgeChange(court, current, subject, live);
}

function obstacleIn({ claim, after, unreadable, staging }: Case): string | undefined {
  if (claim.unjudgeable ?? unreadable) return claim.unjudgeable ?? unreadable;
  if (claim.after && !after) {
    const advice = staging ? " Audit against the live cluster, which has its definition." : "";
    return `The server does not serve ${typeOf(claim.after)}.${advice}`;
  }
  return after?.unmapped.length ? `The server has no field for ${after.unmapped.join(", ")}.` : undefined;
}

async function judgeCreate(court: Court, current: Case, obstacle?: string): Promise<Verdict> {
  const { claim, after, live } = current;
  const verdict: Verdict = { needed: "create", reason: "It is new.", objections: [] };
  const deleter = after && court.deleters.get(keyOfSide(after));
  if (after && (live || deleter)) {
    // Pulumi's server-side apply takes an existing object over when it is told to force.
    const upserts = court.tool === "pulumi" && claim.writer.method === "apply" && claim.writer.force && !deleter;
    if (upserts) return { ...verdict, reason: "It exists, and Pulumi is told to take it over." };
    return { ...verdict, reason: "Its name is taken.", objections: [say.nameTaken(court.tool, deleter)] };
  }
  if (obstacle || !after) return { ...verdict, reason: `It is new, and was not checked. ${obstacle ?? ""}`.trim() };

  const named = withSomeName(after);
  const decision = await decide(subjectOf(current, named, court.cluster, court.deployFor(named.manifest)));
  if (decision.refusal && say.isOurLack(decision.refusal)) return { ...verdict, notes: [say.lack(decision.refusal)] };
  const objections = decision.refusal ? [say.refused(decision.refusal)] : [];
  return { ...verdict, objections, notes: notesOf(decision) };
}

function withSomeName(side: Resolved): Resolved {
  const { metadata } = side.manifest;
  if (metadata.name) return side;
  const prefix = typeof metadata.generateName === "string" ? metadata.generateName : "";
  return { ...side, manifest: { ...side.manifest, metadata: { ...metadata, name: `${prefix}audit` } } };
}

async function judgeChange(court: Court, { claim }: Case, subject: Subject, live: Manifest): Promise<Verdict> {
  const decision = await decide(subject);
  const { action, refusal, differences, future } = decision;
  const fields = fieldsOf(differences);
  if (refusal && say.isOurLack(refusal)) return cannotJudge(say.lack(refusal));
  if (refusal) {
    const verdict = cannotJudge("Neither an update nor a replace reaches the planned state.");
    return { ...verdict, fields, objections: [say.refused(refusal, claim)] };
  }
  if (decision.unverified && action !== "replace") {
    return { ...cannotJudge(`The server cannot be asked, since ${decision.unverified}.`), fields };
  }
  const objections = say.disagreements(court.tool, claim, action);
  if (claim.claimed === "update" && action !== "replace" && applierOf(claim.writer, live)) {
    objections.push(...(await applyAsTool(court, claim, subject)).objections);
  }
  const reason = {
    create: "The object is gone.",
    unchanged: "The object is already as planned.",
    update: "The server accepts the change in place.",
    replace: `The server will not make the change in place: ${decision.reason?.replace(/\.$/, "")}.`,
  }[action];
  const rollout = kindOf(live).rollout?.(live, future) !== undefined;
  const cost = claim.replacement || action === "replace" ? costOfReplacing(live) : [];
  return { needed: action, reason, objections, fields, rollout, notes: [...notesOf(decision), ...cost] };
}

/** A resource that holds part of an object can only apply that part. */
async function judgePatch(court: Court, { claim }: Case, subject: Subject, live: Manifest): Promise<Verdict> {
  const { future, objections, lack } = await applyAsTool(court, claim, subject);
  if (!future) return { ...cannotJudge(lack ?? "The server refuses the patch."), objections };
  const fields = fieldsOf(diff(content(live), content(future), subject.schema));
  const changed = fields.length > 0 ? "update" : "unchanged";
  const needed = claim.claimed === "create" ? "create" : changed;
  return { needed, reason: "The server accepts the patch.", objections, fields };
}

/** Sends what the tool will send, which may fail where a better update would not. */
async function applyAsTool({ cluster, tool }: Court, { writer, partial }: Case["claim"], subject: Subject) {
  const objections: Objection[] = [];
  const apply = (force: boolean) =>
    cluster.apply(addressOf(subject), subject.manifest, { manager: subject.manager, dryRun: true, force });
  let answer = await apply(writer.method === "update" || writer.force);
  if (!answer.ok && answer.refusal.status === 409) {
    objections.push(...say.conflicts(tool, answer.refusal, subject.live));
    answer = await apply(true);
  }
  if (answer.ok) return { future: answer.object, objections };
  if (say.isOurLack(answer.refusal)) return { objections, lack: say.lack(answer.refusal) };
  return {
    objections: [...objections, partial ? say.refused(answer.refusal) : say.applyRefused(tool, answer.refusal)],
  };
}

function fieldsOf(differences: Blamed[]): FieldChange[] {
  return differences.map(({ path, from, to, ...rest }) => ({
    path: formatPath(path),
    ...rest,
    ...(rest.change === "move" && { from, to }),
  }));
}

function costOfReplacing(live: Manifest): string[] {
  const loss = kindOf(live).dataLoss?.(live);
  return loss ? [`Replacing it can lose data: ${loss}.`] : [];
}

function notesOf({ unverified }: Decision): string[] {
  return unverified ? [`The new object was not fully checked, since ${unverified}.`] : [];
}
