import { createHash } from "node:crypto";
import { type Json, own, textAt } from "../object/json.ts";
import { readCache, writeCache } from "./cache.ts";
import type { Cluster } from "./cluster.ts";
import type { Client } from "./http/client.ts";
import { createMemo, once } from "./memo.ts";
import { type OpenApi, resolveOpenApi, withoutDescriptions } from "./openapi.ts";
import { apiPathOf } from "./paths.ts";
import { bodyOf } from "./replies.ts";

/** Fetches the index of OpenAPI documents once, and each `apiVersion`'s when it is first needed. */
export function createSchemas(client: Client): Cluster["schema"] {
  const index = once(async () => {
    const reply = await client.send({ method: "GET", path: "/openapi/v3" });
    return isWithheld(reply.status) ? undefined : own(bodyOf(reply, "read the cluster's schemas"), "paths");
  });
  const documents = createMemo<OpenApi | undefined>();

  async function load(apiVersion: string): Promise<OpenApi | undefined> {
    const path = apiPathOf(apiVersion);
    const url = textAt(own(await index(), path.slice(1)), "serverRelativeURL");
    if (url === undefined) return undefined;
    const hash = /[?&]hash=(\w+)/.exec(url)?.[1];
    const document = (hash && readCache("openapi", hash)) || (await download(client, path, hash));
    return document ? resolveOpenApi(document) : undefined;
  }

  return async (apiVersion, kind) => {
    const api = await documents(apiVersion, () => load(apiVersion));
    const found = api?.kinds.find((entry) => entry.apiVersion === apiVersion && entry.kind === kind);
    return found && api?.definition(found.name);
  };
}

async function download(client: Client, path: string, hash: string | undefined): Promise<Json | undefined> {
  const reply = await client.send({ method: "GET", path: `/openapi/v3${path}`, query: { hash } });
  // A redirect says that the document has changed since the index was read.
  if (hash && reply.status >= 300 && reply.status < 400) return download(client, path, undefined);
  // A 503 that outlasts the retries is an aggregated API that is down.
  if (isWithheld(reply.status) || reply.status === 503) return undefined;
  const document = withoutDescriptions(bodyOf(reply, `read the schemas of ${path}`));
  // All clusters share the cache, so a document is filed under the hash that it has, not one that a server claims.
  writeCache("openapi", createHash("sha512").update(reply.text).digest("hex").toUpperCase(), document);
  return document;
}

function isWithheld(status: number): boolean {
  return status === 403 || status === 404;
}
