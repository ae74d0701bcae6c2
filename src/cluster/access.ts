import { dig, stringifyJson } from "../object/json.ts";
import { groupOf } from "../object/manifest.ts";
import type { Cluster } from "./cluster.ts";
import type { Client } from "./http/client.ts";
import { createMemo } from "./memo.ts";
import { bodyOf } from "./replies.ts";

/** Asks about a whole collection first, since a right to that settles every name in it. */
export function createAccess(client: Client): Cluster["can"] {
  const memo = createMemo<boolean>();
  function review(resourceAttributes: Record<string, string | undefined>): Promise<boolean> {
    const body = stringifyJson({
      apiVersion: "authorization.k8s.io/v1",
      kind: "SelfSubjectAccessReview",
      spec: { resourceAttributes },
    });
    return memo(body, async () => {
      const reply = await client.send({
        method: "POST",
        path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        headers: { "content-type": "application/json" },
        body,
      });
      return dig(bodyOf(reply, "ask what you may do"), "status.allowed") === true;
    });
  }

  return async (verb, { resource, namespace, name }) => {
    const question = { verb, group: groupOf(resource.apiVersion), resource: resource.plural, namespace };
    if (await review(question)) return true;
    // The server counts a request for a Namespace as one within it, so a Role there can grant it.
    const within = question.group === "" && resource.plural === "namespaces" ? name : namespace;
    // A create has no name yet when it is authorized, unless it comes as an apply; this answers for an apply.
    return name !== undefined && review({ ...question, namespace: within, name });
  };
}
