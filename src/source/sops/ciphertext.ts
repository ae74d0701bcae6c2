/** Tells SOPS ciphertext from other text, and keeps it from being deployed. */
import { isOn } from "../../object/annotations.ts";
import { type Declared, placeOf } from "../../object/declaration.ts";
import { isObject, type Json, textAt } from "../../object/json.ts";
import { describe, type Manifest, refOf } from "../../object/manifest.ts";
import { formatPath, pathsWhere, withValue } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";

const START = "ENC[AES256_GCM,data:";
const CIPHERTEXT = /ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:[\w+/=]+,type:(?!comment)(\w+)\]/;
/** `START` in base64 at each of its three alignments. Kustomize and `base64` break lines anywhere in it. */
const ENCODED = ["RU5DW0FFUzI1Nl9HQ00s", "VOQ1tBRVMyNTZfR0NN", "FTkNbQUVTMjU2X0dDTS"].map((start) =>
  start.split("").join("\\s*"),
);
const SIGN = new RegExp(["ENC\\[AES256_GCM,data:", ...ENCODED].join("|"));

/** A quick test, which spares a plain file all further work. */
export function mayHoldCiphertext(text: string): boolean {
  return SIGN.test(text);
}

/** The type that SOPS noted for an encrypted value, such as `str` or `int`. Nothing for any other value. */
export function encryptedTypeOf(value: Json | undefined): string | undefined {
  return typeof value === "string" && value.startsWith(START) ? CIPHERTEXT.exec(value)?.[1] : undefined;
}

/** Whether this is a manifest with even its kind or its name encrypted, as SOPS makes one by default. */
export function hasEncryptedName(document: Json): boolean {
  const naming = ["apiVersion", "kind", "metadata.name", "metadata.namespace"].map((path) => textAt(document, path));
  return naming[0] !== undefined && naming[1] !== undefined && naming.some(encryptedTypeOf);
}

/** Whether something in the cluster decrypts this object, as sops-secrets-operator does its SopsSecrets. */
export function staysEncrypted(value: Json): boolean {
  if (!isObject(value) || !isObject(value.metadata)) return false;
  return textAt(value, "kind") === "SopsSecret" || isOn(value as Manifest, "allow-ciphertext");
}

/** One problem for each object that holds ciphertext, plain or in base64, however it got there. */
export function ciphertextProblems(objects: Declared[]): Problem[] {
  return objects.flatMap(({ manifest: written, inputs = [], origin }) => {
    const constants = inputs.filter(({ value }) => value.sources.length === 0);
    const manifest = constants.reduce((rest, { path, value }) => withValue(rest, path, value.compute([])), written);
    if (!holdsCiphertext(manifest) || staysEncrypted(manifest)) return [];
    const [path = []] = pathsWhere(manifest, (value) => typeof value === "string" && holdsCiphertext(value));
    const message = `${describe(refOf(manifest))} holds SOPS ciphertext in ${formatPath(path)}. Leadline decrypts only a whole file, with its sops section, that is a source, a patch, a values file, or a kustomization's resource or envs. Move the value to such a file. If something in the cluster decrypts it, annotate the object with leadline/allow-ciphertext: "true".`;
    return { code: "sops-ciphertext", message, source: placeOf(origin, path), field: formatPath(path) };
  });
}

/** This runs over every value of every plan, so it builds nothing on its way. */
function holdsCiphertext(value: Json | undefined): boolean {
  if (typeof value === "string") {
    if (value.length < START.length || !SIGN.test(value)) return false;
    const encoded = [value, ...(value.match(/[A-Za-z\d+/]+/g) ?? [])].filter((run) => SIGN.test(run));
    return CIPHERTEXT.test(value) || encoded.some((run) => CIPHERTEXT.test(Buffer.from(run, "base64").toString()));
  }
  if (Array.isArray(value)) return value.some(holdsCiphertext);
  if (isObject(value)) for (const key in value) if (holdsCiphertext(value[key])) return true;
  return false;
}
