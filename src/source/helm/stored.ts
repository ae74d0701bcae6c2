import { gunzipSync } from "node:zlib";
import { type Json, jsonIn, textAt } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";

/** Helm keeps each revision in a Secret, or in a ConfigMap under `HELM_DRIVER=configmap`. */
export const RELEASE_STORES = [
  { apiVersion: "v1", kind: "Secret", plural: "secrets" },
  { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" },
];

/** The release that a revision holds; nothing if it is not in the format of Helm 3 and 4. */
export function releaseIn(revision: Manifest): Json | undefined {
  try {
    const stored = textAt(revision, "data.release") ?? "";
    const bytes = Buffer.from(revision.kind === "Secret" ? atob(stored) : stored, "base64");
    return jsonIn((bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString());
  } catch {
    return undefined;
  }
}
