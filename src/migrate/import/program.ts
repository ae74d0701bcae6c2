import { entries, isObject, type Json } from "../../object/json.ts";

const WIDTH = 100;

/** A TypeScript program that adds each manifest, under its comment if it has one. */
export function toProgram(stack: string, objects: { manifest: Json; comment: string[] }[]): string {
  const statements = objects.map(({ manifest, comment }) =>
    [...comment.map((line) => `  // ${line}`), `  s.add(${literal(manifest, "  ", 0)});`].join("\n"),
  );
  const head = `import { stack } from "leadline";\n\nexport default stack(${JSON.stringify(stack)}, (s) => {`;
  return `${head}\n${statements.join("\n\n")}\n});\n`;
}

/** On one line if that fits in `room` columns. */
function literal(value: Json, indent: string, room: number): string {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "string") return text(value);
  if (!Array.isArray(value) && !isObject(value)) return String(value);
  const inner = `${indent}  `;
  const member = (prefix: string, item: Json): string =>
    prefix + literal(item, inner, WIDTH - inner.length - prefix.length);
  const members = Array.isArray(value)
    ? value.map((item) => member("", item))
    : entries(value).map(([key, item]) => member(`${keyOf(key)}: `, item));
  const [open, close, pad] = Array.isArray(value) ? ["[", "]", ""] : ["{", "}", " "];
  if (members.length === 0) return open + close;
  const line = `${open}${pad}${members.join(", ")}${pad}${close}`;
  if (line.length < room && !line.includes("\n")) return line;
  return `${open}\n${members.map((each) => `${inner}${each},\n`).join("")}${indent}${close}`;
}

function keyOf(key: string): string {
  // Written plainly, or even quoted, this one would set the prototype.
  if (key === "__proto__") return '["__proto__"]';
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key);
}

/** Several lines read best in a template, which cannot hold a carriage return as it is. */
function text(value: string): string {
  const readable = value.trimEnd().includes("\n") && !/[^\P{C}\n\t]/u.test(value);
  return readable ? `\`${value.replace(/[\\`]|\$(?=\{)/g, "\\$&")}\`` : JSON.stringify(value);
}
