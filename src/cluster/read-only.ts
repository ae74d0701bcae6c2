import type { Cluster } from "./cluster.ts";

const refuse = (): never => {
  throw new Error("A request other than a GET was attempted on a cluster that is only read.");
};

/** In place of every method that sends anything but a GET. An access review is a POST. */
export const NO_WRITES = {
  apply: refuse,
  create: refuse,
  update: refuse,
  patch: refuse,
  delete: refuse,
  can: refuse,
  review: refuse,
  user: refuse,
} satisfies Partial<Cluster>;

export function readOnly(cluster: Cluster): Cluster {
  return { ...cluster, ...NO_WRITES };
}
