import type { Right } from "../kinds/rbac.ts";
import { dig, type JsonObject, stringifyJson, textAt, textsAt } from "../object/json.ts";
import { groupOf } from "../object/manifest.ts";
import type { Cluster, Place } from "./cluster.ts";
import type { Client } from "./http/client.ts";
import { createMemo, once } from "./memo.ts";
import { bodyOf } from "./replies.ts";
import { grantorsIn, ifAllowed } from "./status.ts";

export function createAccess(client: Client): Pick<Cluster, "can" | "review" | "user"> {
  const memo = createMemo<Awaited<ReturnType<Cluster["review"]>>>();

  async function ask(apiVersion: string, kind: string, spec?: JsonObject): Promise<JsonObject> {
    const reply = await client.send({
      method: "POST",
      path: `/apis/${apiVersion}/${kind.toLowerCase()}s`,
      headers: { "content-type": "application/json" },
      body: stringifyJson({ apiVersion, kind, spec }),
    });
    return bodyOf(reply, "ask what you may do");
  }

  const reviewOnce: Cluster["review"] = (right) =>
    memo(stringifyJson(right), async () => {
      const [resource, subresource] = right.resource.split("/");
      const resourceAttributes = { ...right, resource, subresource };
      const answer = await ask("authorization.k8s.io/v1", "SelfSubjectAccessReview", { resourceAttributes });
      return {
        allowed: dig(answer, "status.allowed") === true,
        grantedBy: grantorsIn(textAt(answer, "status.reason")),
      };
    });

  /** Asks about a whole collection first, since a right to that settles every name in it. */
  const review: Cluster["review"] = async ({ verb, group, resource, namespace, name }) => {
    const ofAll = await reviewOnce({ verb, group, resource, namespace });
    // The server counts a request for a Namespace as one within it, so a Role there can grant it.
    const within = group === "" && resource === "namespaces" ? name : namespace;
    // A create has no name yet when it is authorized, unless it comes as an apply; this answers for an apply.
    return ofAll.allowed || name === undefined ? ofAll : reviewOnce({ verb, group, resource, namespace: within, name });
  };

  return {
    review,
    can: async (verb, at) => (await review(rightAt(verb, at))).allowed,
    user: once(async () => {
      const info = dig(await ifAllowed(ask("authentication.k8s.io/v1", "SelfSubjectReview")), "status.userInfo");
      const groups = textsAt(info, "groups");
      return { name: textAt(info, "username") ?? "", groups };
    }),
  };
}

export function rightAt(verb: string, { resource, namespace, name }: Place & { name?: string }): Right {
  return { verb, group: groupOf(resource.apiVersion), resource: resource.plural, namespace, name };
}
