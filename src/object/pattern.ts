import { groupKindOf, groupOf, type KindName, type ObjectRef } from "./manifest.ts";
import { LeadlineError } from "./problem.ts";

/** A kind with the other names that kubectl takes for it. */
export type NamedKind = KindName & { plural: string; shortNames?: string[] };

/**
 * A test for `KIND/NAME` or `KIND/NAMESPACE/NAME`. The kind is in any case, with its group or not; `*` is any text. One
 * of the `served` kinds may also go by its plural or a short name.
 */
export function objectPattern(text: string, served: readonly NamedKind[] = []): (ref: ObjectRef) => boolean {
  const parts = text.split("/");
  if (parts.length < 2 || parts.length > 3 || parts.includes("")) {
    const message = `${JSON.stringify(text)} names no object. Write KIND/NAME or KIND/NAMESPACE/NAME, as in Deployment/web.`;
    throw new LeadlineError({ code: "invalid-object-name", message });
  }
  const glob = (part = "*", flags = ""): RegExp =>
    new RegExp(`^${part.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`, flags);
  const [kind, namespace, name] = [glob(parts[0], "i"), glob(parts.length === 3 ? parts[1] : "*"), glob(parts.at(-1))];
  const aliased = new Set(
    served.filter((one) => aliasesOf(one).includes(parts[0]?.toLowerCase() ?? "")).map(groupKindOf),
  );
  const isOfKind = (ref: ObjectRef): boolean =>
    kind.test(ref.kind) || kind.test(groupKindOf(ref)) || aliased.has(groupKindOf(ref));
  return (ref) => isOfKind(ref) && namespace.test(ref.namespace ?? "") && name.test(ref.name);
}

function aliasesOf({ apiVersion, plural, shortNames = [] }: NamedKind): string[] {
  return [plural, ...shortNames].flatMap((alias) => [alias, `${alias}.${groupOf(apiVersion)}`]);
}
