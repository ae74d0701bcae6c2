/** Takes a batch of lives through their changes, one deploy of the whole stack at a time, and has each judged. */
import type { Change, Plan } from "../../src/index.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { CHANGES_PER_LIFE, createAs, type Event, editByHand, lastDeclared, type Life, type Version } from "./life.ts";
import { contentOf } from "./oracle/content.ts";
import { overwritten } from "./oracle/end-state.ts";
import { type Fault, faultsOf, judgeDeploy, judgeRefusal, judgeReplace } from "./oracle/judge.ts";
import type { Objects, Stage } from "./stage.ts";
import { equal } from "../../src/object/json.ts";

/** One judged deploy of one object. With no faults, the plan and the oracle agree. */
export interface Verdict {
  life: Life;
  /** The life up to and including this deploy. */
  events: Event[];
  outcome: Change["action"] | "refused";
  faults: Fault[];
}

interface Batch {
  stage: Stage;
  /** A life ends at its first fault, since whatever follows would inherit it. */
  living: Set<Life>;
  verdicts: Verdict[];
}

/** `editRound` is the change before which someone edits objects by hand. From then on, deploys force conflicts. */
export async function play(stage: Stage, lives: Life[], editRound: number): Promise<Verdict[]> {
  const batch: Batch = { stage, living: new Set(lives), verdicts: [] };
  const versionsAt = (round: number, chosen: Life[]) =>
    new Map(chosen.flatMap((life) => life.versions.slice(round, round + 1).map((version) => [life, version] as const)));

  const foreign = versionsAt(
    0,
    lives.filter(({ origin }) => origin !== "leadline"),
  );
  await Promise.all([...foreign].map(([life, { manifest }]) => createAs(stage.cluster, life, manifest)));
  await deploy(
    batch,
    versionsAt(
      0,
      lives.filter((life) => !foreign.has(life)),
    ),
    false,
  );
  for (const [life, { manifest }] of foreign) life.events.push({ type: "created", manifest, by: life.origin });

  for (let round = 1; round <= CHANGES_PER_LIFE; round++) {
    if (round === editRound) {
      const objects = [...(await stage.read())].filter(([life]) => life.source.random.chance(0.7));
      await Promise.all(objects.map(([life, live]) => editByHand(stage.cluster, life, live)));
    }
    const next = versionsAt(round, [...batch.living]);
    const conflicts = round === editRound ? await deployRefused(batch, next) : undefined;
    await deploy(batch, next, round >= editRound, conflicts);
  }
  await stage.clear();
  return batch.verdicts;
}

function record(
  { living, verdicts }: Batch,
  life: Life,
  event: Event,
  outcome: Verdict["outcome"],
  faults: Fault[],
): void {
  verdicts.push({ life, events: [...life.events, event], outcome, faults });
  if (faults.length > 0) living.delete(life);
  else if (outcome !== "refused") life.events.push(event);
}

/** Every living object's manifest: the one in `next`, else its last. */
function stackOf({ living }: Batch, next: Map<Life, { manifest: Manifest }>): Objects {
  return new Map(
    [...living].flatMap((life) => {
      const manifest = next.get(life)?.manifest ?? lastDeclared(life);
      return manifest ? [[life, manifest] as const] : [];
    }),
  );
}

function changesIn(stage: Stage, plan: Plan): Map<Life | undefined, Change> {
  return new Map(plan.changes.map((change) => [stage.lifeOf(change), change]));
}

/** Deploys with no consent to conflicts and with some invalid manifests. Gives the lives that had a conflict. */
async function deployRefused(batch: Batch, next: Map<Life, Version>): Promise<Set<Life | undefined>> {
  const { stage, living } = batch;
  const isEdited = (life: Life): boolean => life.events.at(-1)?.type === "edited";
  const invalid = new Map(
    [...living].flatMap((life) =>
      life.invalid && !isEdited(life) ? [[life, { manifest: life.invalid }] as const] : [],
    ),
  );
  const manifests = stackOf(batch, new Map([...next, ...invalid]));
  const before = await stage.read();
  // `confirm` is not asked about a refused plan. It stops one that happens to have no problem.
  const { plan } = await stage.apply(manifests, { confirm: () => false });
  const [after, changes] = [await stage.read(), changesIn(stage, plan)];
  const refused = new Set(plan.problems.map(({ object }) => stage.lifeOf(object)));

  for (const [life, manifest] of manifests) {
    const state = (object: Manifest | undefined) =>
      object && [object.metadata.uid ?? "", contentOf(object), object.metadata.annotations ?? {}];
    // The server takes some updates that it would not create, so only a replace is sure to be wrong.
    const isReplaced = invalid.has(life) && !refused.has(life) && changes.get(life)?.action === "replace";
    const faults = faultsOf("refusal", [
      ...(equal(state(before.get(life)), state(after.get(life))) ? [] : ["a refused apply wrote to it"]),
      ...(isReplaced ? ["it is replaced by an object that cannot be created"] : []),
    ]);
    if (faults.length > 0 || refused.has(life))
      record(batch, life, { type: "deployed", manifest, force: false }, "refused", faults);
  }
  return new Set(plan.problems.filter(({ code }) => code === "conflict").map(({ object }) => stage.lifeOf(object)));
}

async function deploy(
  batch: Batch,
  next: Map<Life, Version>,
  force: boolean,
  conflicts?: Set<Life | undefined>,
): Promise<void> {
  const { stage, living } = batch;
  const manifests = stackOf(batch, next);
  if (manifests.size === 0) return;
  const before = await stage.read();
  const found = new Map<Life, Fault[]>();
  const note = (life: Life | undefined, faults: Fault[]) =>
    life && found.set(life, [...(found.get(life) ?? []), ...faults]);
  const eventOf = (life: Life, manifest: Manifest): Event =>
    before.has(life) ? { type: "deployed", manifest, force } : { type: "created", manifest, by: "leadline" };

  async function judgeReplaces(plan: Plan): Promise<void> {
    const changes = changesIn(stage, plan);
    const asked = [...next].map(async ([life, version]) => {
      const live = changes.get(life)?.action === "replace" && before.get(life);
      if (live) note(life, await judgeReplace(stage.cluster, life, version, live));
    });
    await Promise.all(asked);
  }
  const { plan, problems } = await stage.apply(manifests, { forceConflicts: force, onPlan: judgeReplaces });

  // One refusal stops the whole stack, so the refused objects sit this deploy out.
  if (plan.problems.length > 0) {
    const refused = new Map(plan.problems.map((problem) => [stage.lifeOf(problem.object), problem]));
    for (const [life, problem] of refused) {
      const version =
        life && (next.get(life) ?? life.versions.find(({ manifest }) => manifest === manifests.get(life)));
      if (!life || !version) throw new Error(`The stack was refused: ${problem.message}`);
      const faults = await judgeRefusal(stage.cluster, life, version, before.get(life), problem);
      record(batch, life, eventOf(life, version.manifest), "refused", faults);
      if (!next.has(life)) living.delete(life);
    }
    return deploy(batch, new Map([...next].filter(([life]) => !refused.has(life))), force, conflicts);
  }
  for (const { object, message, code } of problems) {
    if (!stage.lifeOf(object) && code !== "incomplete") throw new Error(`The apply failed: ${message}`);
    note(stage.lifeOf(object), faultsOf("apply", [message]));
  }

  const [after, changes] = [await stage.read(), changesIn(stage, plan)];
  for (const recheck of [false, true]) {
    const second = await stage.plan(manifests, { recheck });
    const pending = second.changes.filter(({ action, adopts }) => action !== "unchanged" || adopts);
    const tell = (what: string) => faultsOf("second-plan", [`${recheck ? "with recheck, " : ""}it has ${what}`]);
    for (const change of pending) note(stage.lifeOf(change), tell(`${change.action} ${JSON.stringify(change.fields)}`));
    for (const { object, message } of second.problems) note(stage.lifeOf(object), tell(`a problem: ${message}`));
  }

  for (const [life, version] of next) {
    const [change, was, is] = [changes.get(life), before.get(life), after.get(life)];
    if (!living.has(life)) continue;
    const taken = conflicts && !conflicts.has(life) && was && is ? overwritten(life, version, was, is) : [];
    record(batch, life, eventOf(life, version.manifest), change?.action ?? "unchanged", [
      ...(found.get(life) ?? []).filter(({ rule }) => rule === "apply"),
      ...(change && is ? judgeDeploy(life, version, change, was, is) : faultsOf("action", ["it does not exist"])),
      ...faultsOf(
        "conflict",
        taken.map((path) => `${path} was set by hand, and overwritten with no conflict`),
      ),
      ...(found.get(life) ?? []).filter(({ rule }) => rule !== "apply"),
    ]);
  }
}
