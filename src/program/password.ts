/** A generated password. It is kept in a Secret of the stack, and read back from there at each later run. */
import { hkdfSync, randomBytes } from "node:crypto";
import { PASSWORD_ANNOTATION } from "../object/annotations.ts";
import type { Origin } from "../object/declaration.ts";
import { textAt } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import type { SourceOptions } from "../source/options.ts";
import { SECRETS } from "../state/location.ts";
import { checkName, checkOptions } from "./options.ts";
import { programError } from "./origin.ts";
import type { PasswordOptions } from "./scope.ts";

const ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const [SHORTEST, LONGEST] = [8, 256];
/** For a command that has no record. Both sides of a diff get the same passwords from it. */
const KEY_OF_PROCESS = randomBytes(32);

export interface PasswordRequest extends Required<PasswordOptions> {
  name: string;
}

export function passwordRequest(name: string, options: PasswordOptions, origin: Origin): PasswordRequest {
  checkName(name, "password");
  checkOptions(options, "The second argument of password()", ["length", "symbols", "version"]);
  const { length = 32, symbols = "", version = 1 } = options;
  const refuse = (fault: string): never => {
    throw programError("invalid-program", `The password "${name}" ${fault}`, origin);
  };
  if (!Number.isInteger(length) || length < SHORTEST || length > LONGEST)
    refuse(`needs a length from ${SHORTEST} to ${LONGEST}.`);
  if (typeof symbols !== "string" || !/^[!-/:-@[-`{-~]*$/.test(symbols))
    refuse('takes the punctuation that it may have as its symbols, such as "!#%+".');
  if (typeof version !== "string" && typeof version !== "number") refuse("takes a string or a number as its version.");
  return { name, length, symbols, version };
}

/** The Secret that holds the password: the one in the cluster, if it is there and was made with the same options. */
export async function passwordSecret(
  request: PasswordRequest,
  { namespace, cluster: connect }: SourceOptions,
): Promise<Manifest> {
  const { name, length, symbols, version } = request;
  const madeWith = `length=${length} symbols=${symbols} version=${version}`;
  const cluster = await connect?.();
  const live = await cluster?.reader?.get({ resource: SECRETS, namespace, name });
  // One that something else made has no options, and is adopted with its password.
  const kept =
    (live?.metadata.annotations?.[PASSWORD_ANNOTATION] ?? madeWith) === madeWith && textAt(live, "data.password");
  const generated = async () => generate((await cluster?.recordKey?.()) ?? KEY_OF_PROCESS, request, madeWith);
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, annotations: { [PASSWORD_ANNOTATION]: madeWith } },
    data: { password: kept || Buffer.from(await generated()).toString("base64") },
  };
}

/**
 * It follows from the record's random key, so that a saved plan and its apply agree, and a Secret that was deleted comes
 * back as it was. It has a character of each class, since databases ask for that.
 */
function generate(key: string | Buffer, { name, length, symbols }: PasswordRequest, madeWith: string): string {
  const alphabet = [...new Set(ALPHABET + symbols)];
  const classes = [/[a-z]/, /[A-Z]/, /\d/, ...(symbols ? [/[^a-zA-Z\d]/] : [])];
  // Bytes above the last whole multiple would favour the first characters.
  const limit = 256 - (256 % alphabet.length);
  for (let attempt = 0; ; attempt++) {
    const bytes = new Uint8Array(hkdfSync("sha256", key, `${name} ${madeWith}`, `password ${attempt}`, length * 2));
    const characters = [...bytes].filter((byte) => byte < limit).map((byte) => alphabet[byte % alphabet.length]);
    const password = characters.slice(0, length).join("");
    if (password.length === length && classes.every((pattern) => pattern.test(password))) return password;
  }
}
