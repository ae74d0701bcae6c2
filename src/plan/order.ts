import { isCustom, kindOf } from "../kinds/kinds.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import type { Referent } from "../object/declaration.ts";
import { own, stringifyJson } from "../object/json.ts";
import { describe, keyOf, type ObjectRef } from "../object/manifest.ts";
import { NEEDS_ROOM, NEEDS_TERMS } from "./decide/dry-run.ts";
import { type DeclaredStep, declaredSteps, futureOf, isOpen, type Milestone, type Step } from "./draft.ts";
import type { Links } from "./links.ts";
import { areNeighbours, podLabelsOf, routes } from "./traffic.ts";

/**
 * Gives each step those that it waits for. What the user said comes first; then come the orders that Leadline knows,
 * the most binding first, each left out where it would close a circle.
 */
export function order(steps: Step[], links: Links): void {
  const declared = declaredSteps(steps);
  const byKey = new Map(declared.map((step) => [step.key, step]));
  const beside = (step: Step, refs: ObjectRef[] = []): DeclaredStep[] =>
    refs.flatMap((ref) => byKey.get(keyOf({ ...ref, cluster: step.ref.cluster })) ?? []);

  orderAsTold(declared, links);
  for (const step of declared) {
    const { ref, definedBy, manifest } = step;
    for (const other of beside(step, ref.namespace ? [namespaceRef(ref.namespace)] : [])) wait(step, other);
    for (const other of beside(step, definedBy ? [definedBy.ref] : []))
      wait(step, other, other.asked?.decision.write ? "ready" : "written");
    for (const other of beside(step, kindOf(ref).needs?.(manifest))) wait(step, other);
  }
  for (const step of declared) {
    orderHandover(step, declared);
    orderTerms(step, steps);
    for (const other of beside(step, kindOf(step.ref).precedes?.(step.manifest))) wait(other, step);
  }
  for (const step of declared.filter(({ ref }) => kindOf(ref).intercepts)) {
    orderBehindWebhook(step, beside(step, kindOf(step.ref).needs?.(step.manifest)), declared);
  }
  for (const step of declared.filter(({ ref }) => kindOf(ref).governs === "quota")) orderQuota(step, declared);
  for (const step of declared)
    if (step.after.size > 0) step.change.after = [...step.after.keys()].map(({ ref }) => ref);
}

function wait(step: DeclaredStep, other: Step, until: Milestone = "written"): boolean {
  if (waitsFor(other, step, new Set())) return false;
  if (step.after.get(other) !== "ready" && (until !== "written" || !step.after.has(other)))
    step.after.set(other, until);
  return true;
}

function waitsFor(step: Step, other: Step, seen: Set<Step>): boolean {
  if (step === other) return true;
  if (step.type === "dropped" || seen.has(step)) return false;
  seen.add(step);
  return [...step.after.keys()].some((next) => waitsFor(next, other, seen));
}

function orderAsTold(steps: DeclaredStep[], { inputs, after }: Links): void {
  const byDeclared = new Map<Referent, DeclaredStep>(steps.map((step) => [step.declared, step]));
  const follow = (step: DeclaredStep, referent: Referent, until: Milestone): void => {
    const other = byDeclared.get(referent);
    if (other) wait(step, other, until);
    else if ("read" in referent) for (const earlier of after.get(referent) ?? []) follow(step, earlier, "written");
  };
  for (const step of steps) {
    for (const referent of after.get(step.declared) ?? []) follow(step, referent, "ready");
    for (const { from } of (inputs.get(step.declared) ?? []).flatMap(({ value }) => value.sources))
      follow(step, from, "written");
  }
}

/** A Service is switched before a handover if it would still select the old pods, and else once the new are ready. */
function orderHandover(workload: DeclaredStep, steps: DeclaredStep[]): void {
  const { replacement, entry, live } = workload;
  const survivors = replacement?.survivors?.until === "ready" ? replacement.survivors : undefined;
  if (!survivors && entry?.survivors?.until !== "ready") return;
  const isServing = entry?.survivors !== undefined || survivors?.serving === true;
  const olds = [...(entry?.survivors?.podLabels ?? []), ...(survivors ? [podLabelsOf(live)] : [])];
  const next = podLabelsOf(futureOf(workload));

  for (const service of steps.filter((step) => areNeighbours(step, workload) && routes(futureOf(step), next))) {
    const selected = olds.filter((old) => routes(service.live, old));
    if (selected.length === 0) continue;
    if (selected.every((old) => routes(futureOf(service), old))) wait(workload, service);
    else if (survivors?.drained && !routes(service.live, next)) {
      const reason = `it winds down its old pods while ${describe(service.ref)} selects only those, and no selector of that Service covers both old and new`;
      workload.replacement = { ...replacement, impact: "downtime", reason };
      workload.change = { ...workload.change, impact: "downtime", reason, notes: undefined };
    } else if (wait(service, workload, isServing ? "ready" : "written")) {
      service.change.notes = [
        ...(service.change.notes ?? []),
        `It is switched once the new pods of ${describe(workload.ref)} are ready.`,
      ];
    }
  }
}

/** Defaults come before what they apply to, and a quota before what needs the room that it makes. */
function orderTerms(step: DeclaredStep, steps: Step[]): void {
  if (!step.asked?.decision.write) return;
  const { governs } = kindOf(step.ref);
  if (step.change.unverified === NEEDS_TERMS) {
    for (const other of steps.filter((other) => areNeighbours(step, other) && kindOf(other.ref).denials))
      wait(step, other);
  }
  const needsRoom = (other: Step): boolean => other.change.unverified === NEEDS_ROOM;
  for (const other of governs || needsRoom(step) ? steps.filter((other) => areNeighbours(step, other)) : []) {
    if (other.type === "dropped") {
      const makesRoom = other.ref.kind === step.ref.kind || kindOf(other.ref).governs === "quota";
      if (needsRoom(step) && makesRoom && other.change.action === "delete") wait(step, other);
    } else if (governs === "defaults" ? kindOf(other.ref).podTemplate : governs && needsRoom(other)) wait(other, step);
  }
}

/**
 * Until a controller has counted a quota's use, it may refuse anything, so it is written after its neighbours. Workloads
 * are the exception: their pods are tried again, and must not get in ahead of the limit.
 */
function orderQuota(quota: DeclaredStep, steps: DeclaredStep[]): void {
  if (!quota.asked?.decision.write) return;
  const written = steps.filter((step) => areNeighbours(step, quota) && step.asked?.decision.write);
  const workloads = isHeldUp(quota) ? [] : written.filter(({ ref }) => kindOf(ref).podTemplate?.length);
  for (const step of workloads) wait(step, quota);
  // What is held up may be waiting for one of those workloads to run, though nothing says so.
  for (const step of written) if (workloads.length === 0 || !isHeldUp(step)) wait(quota, step);
}

/** Whether a step waits for more than writes: for a value, or for something to be ready. */
function isHeldUp(step: Step, seen = new Set<Step>()): boolean {
  if (step.type === "dropped" || seen.has(step)) return false;
  seen.add(step);
  return isOpen(step) || [...step.after].some(([other, until]) => until !== "written" || isHeldUp(other, seen));
}

/** What a webhook judges waits for it to answer, unless the webhook's own server may need it in order to start. */
function orderBehindWebhook(webhook: DeclaredStep, services: DeclaredStep[], steps: DeclaredStep[]): void {
  const servers = steps.filter((step) =>
    services.some((service) => areNeighbours(step, service) && routes(service.manifest, podLabelsOf(step.manifest))),
  );
  for (const server of servers) wait(webhook, server);
  const judged = steps.filter(
    ({ ref, resource, asked }) =>
      ref.cluster === webhook.ref.cluster &&
      kindOf(webhook.ref).intercepts?.(webhook.manifest, resource) &&
      asked?.decision.write,
  );
  const needed = new Set(judged.filter((step) => [...services, ...servers].some((part) => mayNeed(part, step))));
  for (const step of needed) wait(webhook, step);
  for (const step of judged) {
    step.isIntercepted = true;
    if (needed.has(step) || !wait(step, webhook)) continue;
    for (const server of servers) wait(step, server, "available");
    if (webhook.change.action === "unchanged" || !step.change.verified) continue;
    step.change = {
      ...step.change,
      verified: false,
      unverified: `${describe(webhook.ref)}, which judges it, is written in the same deploy`,
    };
  }
}

/** Whether a server may ask the API for an object, as it would for one that it names or shares a label with. */
function mayNeed(server: DeclaredStep, step: DeclaredStep): boolean {
  if (isCustom(step.ref)) return false;
  if (step.ref.namespace === undefined) return true;
  if (step.ref.namespace !== server.ref.namespace) return false;
  const { labels = {} } = step.manifest.metadata;
  return (
    Object.entries(labels).some(([key, value]) => own(server.manifest.metadata.labels, key) === value) ||
    stringifyJson(server.manifest)
      .split(/[^\w.-]+/)
      .includes(step.ref.name)
  );
}
