import { entries, isObject } from "../../object/json.ts";
import { formatPath, parsePath, type Path, type Step } from "../../object/path.ts";
import { scalar } from "./scalar.ts";

/** The steps of a field's path. One that cannot be read is still shown, as a single key. */
export function stepsOf(path: string): Path {
  try {
    return parsePath(path);
  } catch {
    return [path];
  }
}

/** A path as people say it: `containers[app]` for `containers[name=app]`. */
export function shortPath(path: Path): string {
  const text = path.map((step) => (isObject(step) ? `[${stepName(step)}]` : formatPath(["_", step]).slice(1)));
  return text.join("").replace(/^\./, "");
}

/** A step on its own: a key, `[2]`, or what names a list entry. */
export function stepName(step: Step): string {
  if (typeof step === "number") return `[${step}]`;
  if (typeof step === "string") return /^[^\s"]+$/.test(step) ? step : JSON.stringify(step);
  const { name, "": value, port = step.containerPort, protocol } = step;
  const keys = entries(step).length;
  const only = name ?? value ?? step.mountPath ?? port;
  if (keys === 1 && typeof only === "string") return stepName(only);
  if (keys === 2 && typeof port === "string" && typeof protocol === "string") return `${port}/${protocol}`;
  return keys === 1 && value !== undefined ? scalar(value) : formatPath([step]).slice(1, -1);
}

/** The key of the list that a path's last step is an entry of: `env` for `…env[name=TOKEN]`. */
export function listOf(path: Path): Step | undefined {
  return typeof path.at(-1) === "string" ? undefined : path.at(-2);
}
