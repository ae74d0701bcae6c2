import { type JsonObject, own, textAt } from "./json.ts";
import type { Manifest } from "./manifest.ts";
import { type Path, parsePath } from "./path.ts";

/** The one thing that a stack adds to its objects. It gives even an empty object a field for the stack to own. */
export const STACK_ANNOTATION = "leadline/stack";

/** On the Secret of a program's generated password: the options that it was made with. */
export const PASSWORD_ANNOTATION = "leadline/password";

export const SWITCHES = [
  "keep",
  "protect",
  "create-only",
  "disposable",
  "restart-on-config",
  "allow-ciphertext",
  "skip-pod-check",
] as const;
export const SETTINGS = ["take", "leave", "after", "wait"] as const;
const INSTRUCTIONS = new Set([...SWITCHES, ...SETTINGS].map((name) => `leadline/${name}`));

export function isOn(object: Manifest | undefined, name: (typeof SWITCHES)[number]): boolean {
  return textAt(object?.metadata.annotations, `leadline/${name}`) === "true";
}

/** An object with nothing but the annotations that tell Leadline how to treat it. */
export function instructionsOf({ metadata }: Manifest): JsonObject {
  const given = Object.entries(metadata.annotations ?? {}).filter(([key]) => INSTRUCTIONS.has(key));
  return { metadata: { annotations: Object.fromEntries(given) } };
}

/** Whether an object stays in place when it is dropped. */
export function isKept(object: Manifest): boolean {
  const policy = own(object.metadata.annotations, "helm.sh/resource-policy");
  return isOn(object, "keep") || (typeof policy === "string" && policy.trim().toLowerCase() === "keep");
}

/** The items of a setting, which commas or white space separate, though not inside brackets. */
export function itemsOf(object: Manifest, name: (typeof SETTINGS)[number]): string[] {
  return (
    textAt(object.metadata.annotations, `leadline/${name}`)?.match(/(?:\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]|[^,\s])+/g) ??
    []
  );
}

export function pathsOf(object: Manifest, name: "take" | "leave"): Path[] {
  return itemsOf(object, name).map(parsePath);
}
