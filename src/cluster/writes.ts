import { type Json, stringifyJson } from "../object/json.ts";
import type { Address, Answer, Cluster, Place, WriteOptions } from "./cluster.ts";
import type { Client } from "./http/client.ts";
import type { Call } from "./http/send.ts";
import { collectionPathOf, objectPathOf } from "./paths.ts";
import { bodyOf, manifestOf, placeText, refusalIn, succeeded, warningsOf } from "./replies.ts";

const JSON_TYPE = "application/json";

export function createWrites(client: Client): Pick<Cluster, "apply" | "create" | "update" | "patch" | "delete"> {
  async function write(
    at: Place & Partial<Address>,
    body: Json,
    { manager, dryRun, urgent, unless }: WriteOptions,
    { method, type, query }: Pick<Call, "method" | "query"> & { type: string },
  ): Promise<Answer> {
    const reply = await client.send({
      method,
      path: method === "POST" ? collectionPathOf(at) : objectPathOf(at),
      query: { fieldManager: manager, dryRun: dryRun ? "All" : undefined, ...query },
      headers: { "content-type": type },
      body: type.endsWith("yaml") ? asYaml(stringifyJson(body)) : stringifyJson(body),
      urgent,
      unless,
    });
    const doing = `write ${placeText(at)}`;
    if (!succeeded(reply)) return { ok: false, refusal: refusalIn(reply, doing) };
    return { ok: true, object: manifestOf(bodyOf(reply, doing), at), warnings: warningsOf(reply) };
  }
  const validation = ({ lenient }: WriteOptions) => ({ fieldValidation: lenient ? "Warn" : "Strict" });

  return {
    apply: (at, body, options) =>
      write(at, body, options, {
        method: "PATCH",
        type: "application/apply-patch+yaml",
        // An apply refuses an unknown field in every mode. `Strict` only has the server parse the body a second time, to
        // look for a repeated key, which a body that Leadline wrote cannot have.
        query: { force: options.force ? "true" : undefined, fieldValidation: "Ignore" },
      }),
    create: (at, body, options) =>
      write(at, body, options, { method: "POST", type: JSON_TYPE, query: validation(options) }),
    update: (at, body, options) =>
      write(at, body, options, { method: "PUT", type: JSON_TYPE, query: validation(options) }),
    patch: (at, body, options) =>
      write(at, body, options, {
        method: "PATCH",
        type: `application/${options.strategic ? "strategic-" : ""}merge-patch+json`,
      }),
    async delete(at, { uid, resourceVersion, propagation = "Background", gracePeriodSeconds, dryRun, urgent, unless }) {
      const reply = await client.send({
        method: "DELETE",
        path: objectPathOf(at),
        // The server reads only the body. The query is for whoever reads the logs.
        query: { dryRun: dryRun ? "All" : undefined },
        headers: { "content-type": JSON_TYPE },
        body: stringifyJson({
          apiVersion: "v1",
          kind: "DeleteOptions",
          preconditions: { uid, resourceVersion },
          propagationPolicy: propagation,
          gracePeriodSeconds,
          dryRun: dryRun ? ["All"] : undefined,
        }),
        urgent,
        unless,
      });
      const doing = `delete ${placeText(at)}`;
      if (!succeeded(reply)) return { ok: false, refusal: refusalIn(reply, doing) };
      // Throws if the success came from a login page.
      bodyOf(reply, doing);
      return { ok: true, object: undefined, warnings: warningsOf(reply) };
    },
  };
}

/** The server reads an apply as YAML, which refuses or folds some characters that JSON leaves unescaped. */
function asYaml(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
