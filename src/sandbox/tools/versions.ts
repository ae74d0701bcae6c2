import { LeadlineError } from "../../object/problem.ts";

const DEFAULT_VERSION = "1.34.3";
/** Of the same series as conda-forge's, which is what the tests run on. */
export const ETCD_VERSION = "3.4.37";

/** The release that stands for each minor version. conda-forge has them all. */
const PINNED = ["1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", DEFAULT_VERSION];

/** Whether a release is the one asked for, or belongs to the minor version asked for. */
export function satisfies(release: string, asked: string): boolean {
  return `${release}.`.startsWith(`${asked.replace(/^v/, "")}.`);
}

export function isRecent(release: string): boolean {
  return release.localeCompare("1.29", "en", { numeric: true }) >= 0;
}

/** The release to install for `1.31`, `1.31.2` or `v1.31.2`. */
export function releaseFor(asked = DEFAULT_VERSION): string {
  const [, minor, patch] = /^v?(1\.\d+)(\.\d+)?$/.exec(asked) ?? [];
  const pinned = PINNED.find((release) => minor !== undefined && satisfies(release, minor));
  if (pinned) return patch ? `${minor}${patch}` : pinned;
  throw new LeadlineError({
    code: "sandbox-version",
    message: `The sandbox cannot run Kubernetes ${JSON.stringify(asked)}. Choose from 1.29 to 1.34, such as 1.31 or ${DEFAULT_VERSION}.`,
  });
}
