/** Whether the pods of a workload will be admitted. The server accepts the workload without asking that. */
import type { Cluster } from "../cluster/cluster.ts";
import { withoutWrites } from "../cluster/connected.ts";
import { PODS } from "../kinds/pod.ts";
import { type Amounts, amountsOf, QUOTAS, usageOf } from "../kinds/quota.ts";
import { livePodCountOf, makesFinitePods, ownedPodOf, podCountOf, podOf, surgesFirst } from "../kinds/workload-pods.ts";
import { groupBy } from "../object/group.ts";
import { dig, equal } from "../object/json.ts";
import { describe, type Manifest } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import { admit, complaintAboutPod } from "../plan/dependencies/pods.ts";
import { type About, factsOf, problemAbout } from "../plan/problems.ts";
import { REHEARSAL_MANAGER } from "./stand-ins.ts";

/** A workload before the deploy and after it. */
export interface Workload {
  about: About;
  before?: Manifest;
  after?: Manifest;
  /** Whether the deploy makes new pods of it. Otherwise only its next pod is at stake, whenever that is made. */
  makesPods: boolean;
}

export interface PodRefusal {
  problem: Problem;
  pod: Manifest;
  /** Whether the deploy would fail by it. */
  isCertain: boolean;
}

export async function checkPods(copy: Cluster, workloads: Workload[]): Promise<PodRefusal[]> {
  const byNamespace = groupBy(workloads, ({ about }) => about.ref.namespace);
  const found = [...byNamespace].map(async ([namespace, some]) => {
    const quotas = await copy.list({ resource: QUOTAS, namespace });
    const asked = await Promise.all(
      some.map(async (workload) => ({
        ...workload,
        next: await admitPodOf(copy, workload.after),
        last: quotas.length > 0 ? await admitPodOf(copy, workload.before) : undefined,
      })),
    );
    return [...asked.flatMap(refusalsOf), ...quotas.flatMap((quota) => beyondQuota(quota, asked))];
  });
  return (await Promise.all(found)).flat();
}

type Admission = Awaited<ReturnType<typeof admit>>;
type Asked = Workload & { next?: Admission; last?: Admission };

async function admitPodOf(copy: Cluster, workload: Manifest | undefined) {
  const pod = workload && ownedPodOf(workload);
  return pod && admit(withoutWrites(copy).dryRunner, pod, REHEARSAL_MANAGER.manager);
}

function refusalsOf({ about, after, next, makesPods }: Asked): PodRefusal[] {
  if (!after || !next) return [];
  const { object: pod, refusal, missing } = next;
  const name = describe(about.ref);
  const lacking = missing.map((need) => {
    const message = `No pod of ${name} will be admitted until ${need} exists, and this deploy does not create it.`;
    const advice = "Add it to the sources, unless something else makes it.";
    return { problem: problemAbout(about, "pods-lack-object", [message, advice]), pod, isCertain: false };
  });
  // One pod more says little about a quota, since old pods leave and others come too.
  if (!refusal || refusal.quota || refusal.category === "already-exists") return lacking;
  const isCertain = makesPods && podCountOf(after) > 0;
  const said = complaintAboutPod(about, refusal);
  const message = `The cluster ${isCertain ? `accepts ${name}, but will refuse its pods` : `will refuse the next pod of ${name}`}: ${said}.`;
  const problem = { ...problemAbout(about, "pods-refused", message), ...factsOf(refusal, about) };
  return [...lacking, { problem, pod, isCertain }];
}

/** The workloads that do not fit, once the pods of all of them are as the deploy wants. */
function beyondQuota(quota: Manifest, workloads: Asked[]): PodRefusal[] {
  const [hard, used] = [amountsOf(dig(quota, "status.hard")), amountsOf(dig(quota, "status.used"))];
  // Where a dry run is refused it shows no pod, but its figures have the defaults of a LimitRange.
  const usage = (admission: Admission | undefined): Amounts => {
    const denied = admission?.refusal?.quota?.name === quota.metadata.name ? admission.refusal.quota : undefined;
    return new Map([...usageOf(admission?.object, PODS, quota), ...amountsOf(denied?.requested)]);
  };
  const demands = workloads.map((workload) => {
    const { before, after, next, last } = workload;
    const [each, earlier] = [usage(next), usage(last)];
    const [count, old] = [
      after && !makesFinitePods(after) ? podCountOf(after) : 0,
      before ? livePodCountOf(before) : 0,
    ];
    const net = (name: string): number => count * (each.get(name) ?? 0) - old * (earlier.get(name) ?? 0);
    const isRolled = old > 0 && after && before && surgesFirst(after) && !equal(podOf(before), podOf(after));
    return { ...workload, each, net, count, old, isRolled };
  });

  return demands.flatMap(({ about, after, next, makesPods, each, net, count, old, isRolled }) => {
    if (!after || !next || !makesPods || podCountOf(after) === 0) return [];
    const [why] = [...hard].flatMap(([name, limit]) => {
      const [one, room] = [each.get(name) ?? 0, limit - (used.get(name) ?? 0) + 1e-6];
      const freed = demands.reduce(
        (sum, other) => sum + (other.about === about ? 0 : Math.max(0, -other.net(name))),
        0,
      );
      if (one > limit + 1e-6) return `one pod alone needs more ${name} than it allows`;
      if (net(name) > 0 && demands.reduce((sum, other) => sum + other.net(name), 0) > room)
        return `the pods of this deploy need more ${name} than it has left`;
      if (isRolled && count >= old && one > 0 && one > room + freed)
        return `its rollout starts a new pod before it stops an old one, and there is no ${name} left for that`;
      return [];
    });
    const message = `The pods of ${describe(about.ref)} do not fit ResourceQuota ${quota.metadata.name}: ${why}.`;
    const problem = problemAbout(about, "pods-refused", [message, "Raise the quota, or ask for less."]);
    return why ? { problem, pod: next.object, isCertain: true } : [];
  });
}
