/** Puts one claim to the server, by dry runs alone, and says where the two disagree. */
import { isOfTheNetwork } from "../../kinds/rehearsal.ts";
import { diff } from "../../object/diff.ts";
import { refOf } from "../../object/manifest.ts";
import { decide } from "../../plan/decide.ts";
import { addressOf } from "../../plan/decide/subject.ts";
import { type Resolved, typeOf } from "../draft.ts";
import { type Case, type Court, isSameObject, keyOfSide } from "./case.ts";
import { cannotJudge, type Verdict } from "./finding.ts";
import { judgeChange, judgePatch, notesOf } from "./judge-change.ts";
import * as say from "./objections.ts";
import { subjectOf } from "./subject.ts";

export async function judge(court: Court, current: Case): Promise<Verdict> {
  const { claim, before, after } = current;
  const verdict = await judgeContent(court, current);
  const stays = before && after && isSameObject(before, after) && !claim.partial;
  return stays ? { ...verdict, objections: [...verdict.objections, ...say.flawsOf(court.tool, claim)] } : verdict;
}

async function judgeContent(court: Court, current: Case): Promise<Verdict> {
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
    const differences = diff({ ...refOf(before.manifest) }, { ...refOf(after.manifest) });
    return {
      ...created,
      needed: "replace",
      reason: "An object cannot change its name, namespace or kind.",
      differences,
    };
  }
  if (!live) {
    if (claim.claimed === "create")
      return { needed: "create", reason: "Its object does not exist yet.", objections: [] };
    const why = staging?.failure ?? "the plan does not hold all of it";
    return cannotJudge(
      staging
        ? `The sandbox cannot rebuild the object as it was: ${why}. Audit against the live cluster.`
        : "It is not in this cluster. Check the context, or pass --sandbox.",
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
  const { after, live } = current;
  const verdict: Verdict = { needed: "create", reason: "It is new.", objections: [] };
  const deleter = after && court.deleters.get(keyOfSide(after));
  if (after && (live || deleter)) {
    return { ...verdict, reason: "Its name is taken.", objections: [say.nameTaken(court.tool, deleter)] };
  }
  if (obstacle || !after) return { ...verdict, reason: `It is new, and was not checked. ${obstacle ?? ""}`.trim() };

  const named = withSomeName(after);
  const decision = await decide(subjectOf(current, named, court.cluster, court.deployFor(named.manifest)));
  if (decision.refusal && say.isOurLack(decision.refusal)) return { ...verdict, notes: [say.lack(decision.refusal)] };
  const foreignAddress = current.staging && decision.refusal && isOfTheNetwork(named.manifest, decision.refusal);
  const objections = decision.refusal && !foreignAddress ? [say.refused(decision.refusal)] : [];
  return { ...verdict, objections, notes: notesOf(decision) };
}

function withSomeName(side: Resolved): Resolved {
  const { metadata } = side.manifest;
  if (metadata.name) return side;
  const prefix = typeof metadata.generateName === "string" ? metadata.generateName : "";
  return { ...side, manifest: { ...side.manifest, metadata: { ...metadata, name: `${prefix}audit` } } };
}
