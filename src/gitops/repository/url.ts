/** The URLs and revisions that a pull request names, before any of them reaches `git` or `helm`. */
import { withoutCredentials } from "../../source/options.ts";
import { invalid, unknown } from "../failure.ts";

/** The same for every spelling of one repository: over HTTPS or SSH, with a user, a port or `.git`. */
export function repositoryKey(url: string): string {
  const path = url.trim().replace(/^file:\/\/(?=\/)/i, "");
  const named = path.startsWith("/")
    ? path
    : path
        .replace(/^([a-z+]+:\/\/)(?:[^/]*@)?([^/:]*):(?:22|443)(?=\/|$)/i, "$1$2")
        .replace(/^[a-z+]+:\/\/(?:[^/]*@)?|^[^/:]*@/i, "")
        .replace(/^([^/:]+):(?!\d+(?:\/|$))\/?/, "$1/")
        .toLowerCase();
  return named.replace(/(?:\/?\.git)?\/*$/, "");
}

const NETWORK_URL = /^(?:(?:https?|ssh|git|oci):\/\/(?:\w[^\s/@]*@)?[\w[]|\w[\w.-]*@\w[\w.-]*:(?![:-]))[!-~]*$/i;

/** Refuses a path of this machine, a transport that runs a command, and anything that reads as an option. */
export function checkFetchable(url: string): void {
  if (NETWORK_URL.test(url) && !/(?:^|[/:])(?:\.|%2e){2}(?:\/|$)/i.test(url)) return;
  throw notFetched(url, "only https, http, ssh, git and oci URLs are fetched");
}

export function checkRevision(revision: string): void {
  if (/^\w[\w.+@/-]*$/.test(revision) && !revision.includes("..")) return;
  throw invalid("invalid-revision", `${JSON.stringify(revision)} is not the name of a branch, a tag or a commit.`);
}

/** `what` is the part of the repository that is needed, such as a chart. */
export function notFetched(url: string, reason: string, what = ""): Error {
  const shown = withoutCredentials(url);
  const cause = withoutCredentials(reason).replace(/\.$/, "");
  const message = `Leadline does not have ${what && `${what} of `}${shown}: ${cause}. To use a local copy, pass --repo ${shown}=FOLDER.`;
  return unknown("not-fetched", message);
}

export const OFFLINE = "it is not in the cache, and --offline is set";
