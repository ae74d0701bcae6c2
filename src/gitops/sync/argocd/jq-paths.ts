/** The part of jq that `jqPathExpressions` are written in: fields, `[]`, positions, pipes and `select`. */
import { entries, equal, type Json, jsonIn } from "../../../object/json.ts";
import { childAt, type Path, valueAt } from "../../../object/path.ts";

/** Gives the paths that an expression names, below each of the paths that it is given. */
type Filter = (root: Json, path: Path) => Path[];

const TEXT = String.raw`"(?:[^"\\]|\\.)*"`;
const FIELD = String.raw`\.([A-Za-z_]\w*)|\.?\[\s*(${TEXT}|\d+)?\s*\]|\.(${TEXT})`;
const TEST = String.raw`\s*(==|!=)\s*(${TEXT}|[\w.-]+)|\s*\|\s*(startswith|endswith|contains)\(\s*(${TEXT})\s*\)`;
const STEP = new RegExp(String.raw`[\s|]*(?:(?:${FIELD})\??|select\(\s*([^=!|()]*?)(?:${TEST})\s*\))\s*`, "y");

const LONGEST = 1000;

/** Nothing for an expression that uses more of the language. */
export function compileJqPath(expression: string): ((value: Json) => Path[]) | undefined {
  const filters = expression.length <= LONGEST && filtersOf(expression.trim());
  return filters && filters.length > 0 ? (value) => follow(filters, value, []) : undefined;
}

function follow(filters: Filter[], root: Json, start: Path): Path[] {
  return filters.reduce((paths, filter) => paths.flatMap((path) => filter(root, path)), [start]);
}

function filtersOf(expression: string): Filter[] | undefined {
  const filters: Filter[] = [];
  for (let at = 0; at < expression.length; ) {
    STEP.lastIndex = at;
    const match = STEP.exec(expression);
    if (!match) return undefined;
    at += match[0].length;
    const [, name, bracketed, quoted, subject, operator, literal, method, argument] = match;
    const filter =
      subject === undefined
        ? childrenBy(name ?? jsonIn(bracketed ?? quoted ?? ""))
        : selectBy(subject, operator ?? method ?? "", jsonIn(literal ?? argument ?? ""));
    if (!filter) return undefined;
    filters.push(filter);
  }
  return filters;
}

function childrenBy(step: Json | undefined): Filter {
  return (root, path) => {
    const value = valueAt(root, path);
    if (typeof step === "string" || typeof step === "number")
      return childAt(value, step) === undefined ? [] : [[...path, step]];
    const steps = Array.isArray(value) ? [...value.keys()] : entries(value).map(([key]) => key);
    return steps.map((one) => [...path, one]);
  };
}

function selectBy(subject: string, test: string, operand: Json | undefined): Filter | undefined {
  const filters = subject.trim() === "." ? [] : filtersOf(subject);
  if (!filters || operand === undefined) return undefined;
  return (root, path) => {
    const [found] = follow(filters, root, path);
    return passes((found && valueAt(root, found)) ?? null, test, operand) ? [path] : [];
  };
}

function passes(value: Json, test: string, operand: Json): boolean {
  if (test === "==" || test === "!=") return equal(value, operand) === (test === "==");
  if (typeof value !== "string" || typeof operand !== "string") return false;
  if (test === "contains") return value.includes(operand);
  return test === "startswith" ? value.startsWith(operand) : value.endsWith(operand);
}
