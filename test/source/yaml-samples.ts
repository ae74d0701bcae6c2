/** Generators of YAML as people write it, and of values that are hard to write. */
import fc from "fast-check";
import { integer, type Json } from "../../src/object/json.ts";

const joined = (parts: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((chosen) => chosen.join(""));

const WORDS =
  "y Y n N yes Yes yEs NO no On on oN off OFF true True TRUE tRUE false null Null NULL nULL ~ = << .inf .NaN";

/** Text that is, or nearly is, a number, a boolean, a date or null. */
export const nearScalar = fc.oneof(
  { weight: 6, arbitrary: joined("0 0 1 7 8 9 12 _ . . - + e E x X o O b B f : 0x 0o 0b".split(" "), 6) },
  fc.constantFrom(...WORDS.split(" "), "2024-04-01", "2024-04-01T10:00:00Z", "12:30", "1e400", "123e4567"),
  fc
    .tuple(
      fc.constantFrom(53n, 63n, 64n, 70n),
      fc.bigInt(-2n, 2n),
      fc.constantFrom("", "-", "+"),
      fc.constantFrom("", ".0"),
    )
    .map(([power, offset, sign, fraction]) => `${sign}${2n ** power + offset}${fraction}`),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
);

const phrase = joined(
  ["a", "web", "1", "on", " ", " ", "-", "/", ".", "é", "😀", "=", "a:b", "x#y", "$(X)", ",", "\u00a0"],
  5,
).map((text) => `w${text}`);
const key = fc.constantFrom(
  "a",
  "b",
  "name",
  "app.io/x",
  '"on"',
  "'q r'",
  "two words",
  "on",
  "0755",
  "$ref",
  "__proto__",
  "constructor",
);
const comment = fc.constantFrom("", "", "", " ", " # note", "  # a: b", "\n", "\n# note", "\n          # note");

/** Writes a value, given the indentation of the key or the dash that it follows. */
type Writer = (margin: string) => string;

const line = fc
  .tuple(
    fc.oneof(
      phrase,
      fc.constantFrom(
        "",
        "1",
        "0644",
        "no",
        "-x",
        "~",
        "{}",
        "[]",
        '[a, "b", 1]',
        "{a: 1, b: [on]}",
        "!!str 1",
        "!!binary aGk=",
        "!x 1",
      ),
      joined(["a", " ", "#", ": ", "\\n", '\\"', "\\\\", "\\u00e9", "'", "\\x41", "\\t"], 4).map((text) => `"${text}"`),
      joined(["a", " ", "#", ": ", "''", '"', "\\"], 4).map((text) => `'${text}'`),
    ),
    comment,
  )
  .map(
    ([text, after]): Writer =>
      () =>
        ` ${text}${after}\n`,
  );

const rows = fc.array(
  fc.constantFrom("a", "b c", "", "", " ", "  deep", "# no comment", "k: v", "- x", "end ", "---"),
  { maxLength: 4 },
);
const indented = (margin: string, lines: string[]): string =>
  lines.map((row) => (row ? `${margin}  ${row}\n` : "\n")).join("");
const block = fc.tuple(fc.constantFrom("|", "|", "|-", "|+", ">", ">-", ">+", "|2", "| # note"), rows).map(
  ([header, lines]): Writer =>
    (margin) =>
      ` ${header}\n${indented(margin, ["first", ...lines])}`,
);
const wrapped = fc
  .tuple(
    fc.constantFrom("", '"', "'"),
    fc.array(fc.constantFrom("a", "b c", "", "  deep", "end ", "x\\"), { maxLength: 3 }),
    fc.boolean(),
  )
  .map(
    ([quote, lines, flush]): Writer =>
      (margin) =>
        ` ${quote}first\n${indented(margin, lines)}${flush && quote ? "" : `${margin}  `}last${quote}\n`,
  );
const bracketed = fc.constantFrom("", " ", "  ").map(
  (inner): Writer =>
    (margin) =>
      ` [\n${margin}${inner}a,\n${inner}{b: 1},\n${margin}]\n`,
);

const { value } = fc.letrec<{ value: Writer; mapping: Writer; list: Writer }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    { weight: 4, arbitrary: line },
    block,
    wrapped,
    bracketed,
    { weight: 2, arbitrary: tie("mapping") },
    { weight: 2, arbitrary: tie("list") },
  ),
  mapping: fc
    .tuple(fc.constantFrom(" ", "  ", "    "), fc.array(fc.tuple(key, tie("value")), { minLength: 1, maxLength: 3 }))
    .map(
      ([step, pairs]) =>
        (margin) =>
          `\n${pairs.map(([name, write]) => `${margin}${step}${name}:${write(margin + step)}`).join("")}`,
    ),
  list: fc
    .tuple(fc.constantFrom("", "  "), fc.boolean(), fc.array(tie("value"), { minLength: 1, maxLength: 3 }))
    .map(([step, compact, items]) => (margin) => {
      const item = (text: string): string =>
        compact ? text.replace(new RegExp(`^\\n${margin}${step} (?= )`), "") : text;
      return `\n${items.map((write) => `${margin}${step}-${item(write(margin + step))}`).join("")}`;
    }),
}));

/** A document with the one key `spec`. */
export const yamlBody = value.map((write) => `spec:\n  top:${write("  ")}`);

/** The same after a slip of the hand, which may leave it valid or not. */
export const mistypedBody = fc
  .tuple(
    yamlBody,
    fc.nat(),
    fc.nat(2),
    fc.constantFrom("", " ", "\n", ":", ": ", "- ", "#", '"', "'", "\t", "|", "[", "\\"),
  )
  .map(([text, place, dropped, typed]) => {
    const at = 6 + (place % (text.length - 6));
    return `${(text.slice(0, at) + typed + text.slice(at + dropped)).toWellFormed()}\n`;
  });

const text = fc.oneof(
  nearScalar,
  fc.string({ unit: "binary", maxLength: 6 }),
  joined(
    [
      ..."a -?:,[]{}#&*!|>'\"%@`\\\n\n\t\r\0\u001b\u0085\u00a0\u2028\ufeff".split(""),
      "---",
      "...",
      "<<",
      "__proto__",
      "x".repeat(600),
    ],
    6,
  ),
);

export const { json } = fc.letrec<{ json: Json }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    { weight: 4, arbitrary: text },
    fc.constantFrom(null, true, false, 1e21, 1e-7),
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(integer),
    fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((number) => number || 0),
    fc.array(tie("json"), { maxLength: 3 }),
    fc.array(fc.tuple(text, tie("json")), { maxLength: 3 }).map((pairs) => Object.fromEntries(pairs)),
  ),
}));
