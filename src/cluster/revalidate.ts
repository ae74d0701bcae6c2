import { isObject, type JsonObject, own, textAt } from "../object/json.ts";
import { readCache, writeCache } from "./cache.ts";
import type { Client } from "./http/client.ts";
import { bodyOf } from "./replies.ts";

/** A document that the server is always asked for, but sends only if it differs from the copy on disk. */
export async function getRevalidated(client: Client, path: string, accept: string, doing: string): Promise<JsonObject> {
  const key = client.server + path;
  const cached = readCache("discovery", key);
  const [etag, copy] = [textAt(cached, "etag"), own(cached, "body")];
  const reply = await client.send({ method: "GET", path, headers: { accept, ...(etag && { "if-none-match": etag }) } });
  if (reply.status === 304 && isObject(copy)) return copy;
  const body = bodyOf(reply, doing);
  if (reply.headers.etag) writeCache("discovery", key, { etag: reply.headers.etag, body });
  return body;
}
