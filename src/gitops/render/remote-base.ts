export interface RemoteBase {
  url: string;
  revision: string;
  /** The folder in the repository. */
  path: string;
}

const REMOTE = /^(?:git::)?((?:https?|ssh|file):\/\/[^/]*\/|[\w.-]+@[\w.-]+[:/]|github\.com[:/])([^?]*)(?:\?(.*))?$/is;

/** A resource of a kustomization that is a folder of a git repository. Nothing for a path, or the URL of one file. */
export function parseRemoteBase(resource: string): RemoteBase | undefined {
  const [, host, rest = "", query] = REMOTE.exec(resource) ?? [];
  if (!host || (/^https?:/i.test(host) && /\.(?:ya?ml|json)$/i.test(rest))) return undefined;
  // The repository's name ends at one of three marks, or else after its owner and itself.
  const split = /^(.*?_git\/[^/]+)(.*)|^(.*?)\/(\/.*)|^(.*?\.git)((?:\/.*)?)$|^([^/]*\/?[^/]*)(.*)/s.exec(rest) ?? [];
  const [repository = "", path = ""] = split.slice(1).filter((part) => part !== undefined);
  const parameters = new URLSearchParams(query);
  return {
    url: (/^github\.com/i.test(host) ? "https://github.com/" : host) + repository,
    revision: parameters.get("ref") ?? parameters.get("version") ?? "",
    path: path.replace(/^\/+/, ""),
  };
}
