import { LeadlineError } from "../object/problem.ts";
import type { Address, Place } from "./cluster.ts";

/** The path of a collection, an object or a subresource. No part of an address can lead to another's path. */
export function pathOf(at: Place | Address): string {
  return "name" in at ? objectPathOf(at) : collectionPathOf(at);
}

export function collectionPathOf({ resource, namespace }: Place): string {
  const scope = namespace === undefined ? "" : `/namespaces/${segment("namespace", namespace)}`;
  return `${apiPathOf(resource.apiVersion)}${scope}/${segment("resource", resource.plural)}`;
}

/** A missing name is an error, and never stands for the whole collection. */
export function objectPathOf(at: Place & Partial<Address>): string {
  const path = `${collectionPathOf(at)}/${segment("name", at.name ?? "")}`;
  return at.subresource ? `${path}/${segment("subresource", at.subresource)}` : path;
}

/** `/api/v1` or `/apis/apps/v1`. */
export function apiPathOf(apiVersion: string): string {
  const slash = apiVersion.indexOf("/");
  if (slash < 0) return `/api/${segment("version", apiVersion)}`;
  return `/apis/${segment("group", apiVersion.slice(0, slash))}/${segment("version", apiVersion.slice(slash + 1))}`;
}

/** The server decodes a path before it routes it, so escaping alone would not make these safe. */
function segment(what: string, text: string): string {
  if (!/^\.{0,2}$|[/%]|\p{Surrogate}/u.test(text)) return encodeURIComponent(text);
  throw new LeadlineError({
    code: "invalid-name",
    message: `${JSON.stringify(text)} cannot be a ${what}: it may not be empty, "." or "..", or contain "/" or "%".`,
  });
}
