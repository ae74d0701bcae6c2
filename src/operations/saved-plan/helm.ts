/** Helm options that may hold secrets, which a saved plan needs and must not show. */
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { LeadlineError } from "../../object/problem.ts";
import type { HelmOptions } from "../../source/options.ts";
import type { Request } from "./file.ts";

type Hidden = Pick<Request, "helm" | "veiled" | "withheld">;

const FLAGS = { set: "--set", setString: "--set-string", repo: "--repo" };
const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** They are encrypted under the record's `key`. With none, they are left out, unless there is no secret about. */
export function hideHelm(options: HelmOptions = {}, key: string | undefined, hasSecrets: boolean): Hidden {
  const hidesValues = key !== undefined || hasSecrets;
  const names = [
    ...(["set", "setString"] as const).filter((name) => hidesValues && options[name]?.length),
    ...(options.repo?.includes("@") ? (["repo"] as const) : []),
  ];
  const helm = { ...options };
  for (const name of names) delete helm[name];
  if (names.length === 0) return { helm };
  return key === undefined ? { helm, withheld: names } : { helm, veiled: encrypt(JSON.stringify(options), key) };
}

/** `key` is known to be the one that the plan was made with. */
export function restoreHelm(
  { helm, veiled, withheld = [] }: Hidden,
  given: HelmOptions = {},
  key: string,
): HelmOptions {
  if (veiled !== undefined) return JSON.parse(decrypt(veiled, key)) as HelmOptions;
  const lacking = withheld.filter((name) => !given[name]?.length);
  if (lacking.length > 0) throw new LeadlineError({ code: "values-withheld", message: askAgain(lacking) });
  return { ...helm, ...Object.fromEntries(withheld.map((name) => [name, given[name]])) };
}

export function askAgain(withheld: NonNullable<Hidden["withheld"]>): string {
  const flags = withheld.map((name) => FLAGS[name]).join(" and ");
  return `The plan of a new stack leaves out ${flags}, which may hold secrets. Pass the same to apply.`;
}

function cipherKey(key: string): Buffer {
  return createHash("sha256").update(`veil ${key}`).digest();
}

function encrypt(text: string, key: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", cipherKey(key), nonce);
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return Buffer.concat([nonce, body, cipher.getAuthTag()]).toString("base64");
}

function decrypt(veiled: string, key: string): string {
  const bytes = Buffer.from(veiled, "base64");
  const decipher = createDecipheriv("aes-256-gcm", cipherKey(key), bytes.subarray(0, NONCE_BYTES));
  decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
}
