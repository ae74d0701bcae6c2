/** The order of a sync: by phase, then by wave, then by kind, then by name. */
import { definedKinds } from "../../../kinds/custom-resource.ts";
import { isNamespace } from "../../../kinds/namespace.ts";
import { groupBy } from "../../../object/group.ts";
import { groupKindOf, type Manifest } from "../../../object/manifest.ts";
import type { Target } from "../destination/target.ts";
import { isHook, type Phase, PHASES, phasesOf, waveOf } from "./hooks.ts";
import { type Application, hasOption } from "./settings.ts";

export interface Wave {
  phase: Phase;
  /** They go first. */
  prunes: Manifest[];
  /** In runs of one kind, each of which is written at once. */
  writes: Target[][];
}

type Task = { phase: Phase; wave: number; object: Manifest; target?: Target };

/** Any other kind comes after these. */
const KINDS = `Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret ConfigMap
  StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role
  RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job
  CronJob IngressClass Ingress APIService`.split(/\s+/);

export function wavesOf(app: Application, targets: Target[], extraneous: Manifest[]): Wave[] {
  const writes = targets.flatMap((target): Task[] => {
    const object = target.manifest;
    return (isHook(object) ? phasesOf(object) : (["Sync"] as const)).map((phase) => ({
      phase,
      wave: waveOf(object),
      object,
      target,
    }));
  });
  const tasks = withDefinitionsFirst([...writes, ...pruneTasks(app, extraneous, writes)].sort(compare));
  return [...groupBy(tasks, ({ phase, wave }) => `${phase} ${wave}`).values()].map((wave) => ({
    phase: wave[0].phase,
    prunes: wave.flatMap(({ object, target }) => (target ? [] : [object])),
    writes: [
      ...groupBy(
        wave.flatMap(({ target }) => target ?? []),
        ({ ref }) => ref.kind,
      ).values(),
    ],
  }));
}

/** What was created last is pruned first, and `PruneLast` comes after every other wave. */
function pruneTasks({ options }: Application, objects: Manifest[], writes: Task[]): Task[] {
  const waves = [...new Set(objects.map(waveOf))].sort((a, b) => a - b);
  const last = Math.max(0, ...waves, ...writes.filter(({ phase }) => phase === "Sync").map(({ wave }) => wave)) + 1;
  return objects.map((object) => {
    const isLast = options.includes("PruneLast=true") || hasOption(object, "PruneLast=true");
    return { phase: "Sync", wave: isLast ? last : (waves.at(-1 - waves.indexOf(waveOf(object))) ?? 0), object };
  });
}

function compare(a: Task, b: Task): number {
  const rank = ({ object }: Task): number => (KINDS.includes(object.kind) ? KINDS.indexOf(object.kind) : KINDS.length);
  const [first, second] = [a.object.metadata.name, b.object.metadata.name];
  return (
    PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) ||
    a.wave - b.wave ||
    rank(a) - rank(b) ||
    (first < second ? -1 : Number(first > second))
  );
}

/** A Namespace or a CRD moves ahead of the first object that needs it, into that object's wave. */
function withDefinitionsFirst(sorted: Task[]): Task[] {
  const tasks = [...sorted];
  for (const task of sorted.filter(({ target }) => target)) {
    const kinds = definedKinds(task.object).map(groupKindOf);
    if (kinds.length === 0 && !isNamespace(task.object)) continue;
    const needs = ({ object, target }: Task): boolean =>
      target !== undefined &&
      (kinds.length > 0
        ? kinds.includes(groupKindOf(object))
        : object.metadata.namespace === task.object.metadata.name);
    const [from, to] = [tasks.indexOf(task), tasks.findIndex(needs)];
    const user = tasks[to];
    if (!user || to > from) continue;
    tasks.splice(from, 1);
    tasks.splice(to, 0, { ...task, phase: user.phase, wave: user.wave });
  }
  return tasks;
}
