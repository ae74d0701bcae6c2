/** Scalars by kubectl's rules, which are neither YAML 1.1's nor 1.2's. */
import { integer } from "../../object/json.ts";

export type Scalar = null | boolean | number | bigint | string;

const spellings = (value: Scalar, words: string): [string, Scalar][] => words.split(" ").map((word) => [word, value]);
const WORDS = new Map([
  ...spellings(true, "y Y yes Yes YES on On ON true True TRUE"),
  ...spellings(false, "n N no No NO off Off OFF false False FALSE"),
  ...spellings(null, " ~ null Null NULL"),
  ...spellings(Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"),
  ...spellings(-Infinity, "-.inf -.Inf -.INF"),
  ...spellings(NaN, ".nan .NaN .NAN"),
]);

const SMALL_INTEGER = /^(?:0|[1-9]\d{0,14})$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const STRAY_UNDERSCORE = /\D_|_(?!\d)/;

/** What a scalar with no quotes and no tag means. It may be infinite or NaN, which no manifest can hold. */
export function readPlain(text: string): Scalar {
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  const first = text.charCodeAt(0);
  if (first > 57 || first < 43) return text; // Every number starts with a character from "+" to "9".
  if (SMALL_INTEGER.test(text)) return Number(text);
  if (text.startsWith(".") && STRAY_UNDERSCORE.test(text)) return text;
  const digits = text.replaceAll("_", "");
  const whole = readInteger(digits);
  if (whole !== undefined) return whole < 2n ** 63n ? integer(whole) : fromFloat(Number(whole));
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? fromFloat(Number(digits)) : text;
}

/** A mapping's key as text, as JSON needs it: `on` is "true", and `0755` is "493". */
export function readKey(text: string): string {
  const value = readPlain(text);
  if (typeof value !== "number" && typeof value !== "bigint") return String(value);
  return String(
    readInteger(text.replaceAll("_", "")) ?? (text[0] === "-" ? "-" : "") + floatKey(Math.abs(Number(value))),
  );
}

function readInteger(text: string): bigint | undefined {
  // kubectl also takes a sign after the prefix of a binary number.
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])(?=[01]+$)/, "$10b")) ?? [];
  if (digits === undefined) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  if (sign === "-") return size <= 2n ** 63n ? -size : undefined;
  return size < (sign ? 2n ** 63n : 2n ** 64n) ? size : undefined;
}

/** A large float travels in JSON as plain digits, and so comes back from the server as an integer. */
function fromFloat(value: number): number | bigint {
  const long = Number.isInteger(value) && !Number.isSafeInteger(value) && Math.abs(value) < 1e20;
  return long ? BigInt(String(value)) : value || 0;
}

/** Go's shortest spelling of a 32-bit float that is not negative. */
function floatKey(value: number): string {
  const single = Math.fround(value);
  if (!Number.isFinite(single)) return Number.isNaN(single) ? ".nan" : ".inf";
  let digits = 0;
  while (Math.fround(Number(single.toExponential(digits))) !== single) digits++;
  const short = single.toExponential(digits);
  const exponent = Number(short.slice(short.indexOf("e") + 1));
  return exponent < -4 || exponent >= 6 ? short.replace(/(?<=e[-+])\d$/, "0$&") : String(Number(short));
}

/** What a scalar with an explicit tag means, or `undefined` where it is not of that type. Unknown tags leave text. */
export function readTagged(tag: string, text: string): Scalar | undefined {
  const value = readPlain(text);
  switch (/^(?:!!|!<tag:yaml\.org,2002:)(\w+)>?$/.exec(tag)?.[1]) {
    case "null":
      return value === null ? value : undefined;
    case "bool":
      return typeof value === "boolean" ? value : undefined;
    case "int":
      return readInteger(text.replaceAll("_", "")) === undefined ? undefined : value;
    case "float":
      if (typeof value === "bigint") return fromFloat(Number(value));
      return typeof value === "number" ? value : undefined;
    case "binary": {
      const base64 = text.replaceAll("\n", "");
      const valid = base64.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(base64);
      return valid ? Buffer.from(base64, "base64").toString() : undefined;
    }
    default:
      return text;
  }
}
