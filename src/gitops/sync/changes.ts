/** From what a sync wrote to the changes of a plan. No secret value gets past this file. */
import { crdDetails } from "../../kinds/crd-change.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { secretFieldsOf } from "../../kinds/secret.ts";
import { content } from "../../object/content.ts";
import { type Declared, placeOf } from "../../object/declaration.ts";
import { diff } from "../../object/diff.ts";
import { describe, keyOf, type Manifest, type ObjectRef, toRef } from "../../object/manifest.ts";
import { type Path, valueAt } from "../../object/path.ts";
import { type SecretTexts, secretCopiesIn } from "../../object/secret-copies.ts";
import { secretsOf } from "../../object/secrets.ts";
import { fieldChangesOf } from "../../plan/change.ts";
import { type Action, type Change, HARMS, type Harm } from "../../plan/plan.ts";
import { TRACKING_ID } from "./argocd/tracking.ts";
import type { Destination, JournalEntry } from "./destination/destination.ts";
import { fromInert } from "./destination/inert.ts";
import type { Target } from "./destination/target.ts";
import { effectsOf } from "./effects.ts";
import { unverifiedReasons } from "./unverified.ts";

/** What says whose an object is. */
const OWNER_MARKS: Path[] = [
  ["metadata", "annotations", TRACKING_ID],
  ...["kustomize", "helm"].flatMap((tool) =>
    ["name", "namespace"].map((key) => ["metadata", "labels", `${tool}.toolkit.fluxcd.io/${key}`]),
  ),
];

/** `targets` are what the app now declares, and `substituted` what it declared at BASE with values from Secrets. */
export async function changesOf(
  journal: JournalEntry[],
  targets: Target[],
  destination: Destination,
  { texts, substituted }: { texts: SecretTexts; substituted: Declared[] },
  isDropped: (object: Manifest) => boolean,
): Promise<Change[]> {
  const declared = new Map(targets.map((target) => [target.key, target]));
  const whyUnverified = unverifiedReasons(destination);

  async function changeOf({ ref, before: stored, goesWith }: JournalEntry): Promise<Change[]> {
    const key = keyOf(ref);
    const target = declared.get(key);
    const [before, after] = [stored, destination.objects.get(key)].map((object) => object && fromInert(object));
    if (!before && !after) return [];
    const action = actionOf(before, after);
    const { fields, crd } = (before && after && (await compare(before, after, target))) ?? {};
    const source = target?.declared && placeOf(target.declared.origin);
    if (action === "update" && fields?.length === 0) {
      const [was, is] = [before, after].map(ownerOf);
      return was === is
        ? []
        : [{ ...toRef(ref), action: "unchanged", impact: "none", verified: true, adopts: was ? [was] : [], source }];
    }

    const held = journal
      .filter((entry) => entry.goesWith && keyOf(entry.goesWith) === key)
      .flatMap((entry) => entry.before ?? []);
    const { harms, rollout, notes } = effectsOf({ before, after, held, isDropped, isDeclared: target !== undefined });
    const unverified = target?.unverified ?? (await whyUnverified(ref, action, harms.has("data-loss")));
    const change: Change = {
      ...toRef(ref),
      action,
      impact: rollout ? "restart" : "none",
      verified: !unverified,
      unverified,
      ...(fields && { fields, rollout: rollout !== undefined, pods: rollout?.pods }),
      ...(crd && action === "update" && { crd }),
      source,
    };
    const noted = withNotes(change, ...(goesWith && !after ? [`It goes with ${describe(goesWith)}.`] : []), ...notes);
    return [[...harms].reduce((rest, [harm, reason]) => withHarm(rest, harm, reason), noted)];
  }

  async function compare(before: Manifest, after: Manifest, target: Target | undefined) {
    const { allocated, derived } = kindOf(after);
    // The sandbox's addresses and ports are not the cluster's.
    const assigned = [before, after].flatMap((object) => [
      ...(allocated?.(object) ?? []),
      ...(derived?.(object) ?? []),
    ]);
    const hidden = [...OWNER_MARKS, ...assigned.filter((path) => valueAt(target?.manifest, path) === undefined)];
    const [old, next] = [content(before, hidden), content(after, hidden)];
    const earlier = substituted.filter(
      ({ manifest }) => manifest.kind === after.kind && manifest.metadata.name === after.metadata.name,
    );
    const copies = [
      ...[target?.declared, ...earlier].flatMap((one) => one?.secrets ?? []),
      ...[old, next].flatMap((one) => secretCopiesIn(one, texts)),
    ];
    const secrets = secretsOf(secretFieldsOf(after), copies, [old, next]);
    const differences = diff({ ...old, apiVersion: next.apiVersion }, next, await destination.schemaOf(after));
    return { fields: fieldChangesOf(differences, secrets), ...crdDetails(old, next, secrets) };
  }

  const changes = (await Promise.all(journal.map(changeOf))).flat();
  return changes.sort((a, b) => keyOf(a).localeCompare(keyOf(b), "en"));
}

function actionOf(before: Manifest | undefined, after: Manifest | undefined): Action {
  if (!before || !after) return before ? "delete" : "create";
  return before.metadata.uid === after.metadata.uid ? "update" : "replace";
}

/** The name of the app that an object is marked as belonging to. */
function ownerOf(object: Manifest | undefined): string | undefined {
  const mark = OWNER_MARKS.map((path) => valueAt(object, path)).find((value) => typeof value === "string");
  return mark?.replace(/^[^:]*_|:.*/g, "");
}

export function forgotten(ref: ObjectRef, reason: string): Change {
  return { ...toRef(ref), action: "forget", impact: "none", verified: true, reason };
}

export function withHarm(change: Change, harm: Harm, reason: string): Change {
  const harms = { ...change.harms, [harm]: reason };
  return {
    ...change,
    impact: HARMS.findLast((one) => harms[one]) ?? harm,
    harms,
    reason: Object.values(harms).join("; "),
    reasonInFields: undefined,
  };
}

export function withNotes(change: Change, ...notes: string[]): Change {
  return notes.length > 0 ? { ...change, notes: [...(change.notes ?? []), ...notes] } : change;
}
