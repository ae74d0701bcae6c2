import { groupKindOf, type ObjectRef } from "./manifest.ts";
import { LeadlineError } from "./problem.ts";

/** A test for `KIND/NAME` or `KIND/NAMESPACE/NAME`. The kind is in any case, with its group or not; `*` is any text. */
export function objectPattern(text: string): (ref: ObjectRef) => boolean {
  const parts = text.split("/");
  if (parts.length < 2 || parts.length > 3 || parts.includes("")) {
    const message = `${JSON.stringify(text)} names no object. Write KIND/NAME or KIND/NAMESPACE/NAME, as in Deployment/web.`;
    throw new LeadlineError({ code: "invalid-object-name", message });
  }
  const glob = (part = "*", flags = ""): RegExp =>
    new RegExp(`^${part.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`, flags);
  const [kind, namespace, name] = [glob(parts[0], "i"), glob(parts.length === 3 ? parts[1] : "*"), glob(parts.at(-1))];
  return (ref) =>
    (kind.test(ref.kind) || kind.test(groupKindOf(ref))) && namespace.test(ref.namespace ?? "") && name.test(ref.name);
}
