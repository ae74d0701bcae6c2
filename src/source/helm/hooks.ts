import type { Declared, Hook, HookEvent } from "../../object/declaration.ts";
import { dig, isObject, type Json, own, textAt } from "../../object/json.ts";

const POLICIES = ["before-hook-creation", "hook-succeeded", "hook-failed"] as const;

function words(value: Json, annotation: string): string[] | undefined {
  const text = own(dig(value, "metadata.annotations"), annotation);
  return typeof text === "string" ? text.split(",").map((word) => word.trim().toLowerCase()) : undefined;
}

function isEvent(word: string): word is HookEvent {
  return /^(?:pre|post)-(?:install|upgrade|delete|rollback)$/.test(word);
}

/** Whether this is a hook that no deploy runs, such as a test. */
export function neverRuns(value: Json): boolean {
  return words(value, "helm.sh/hook")?.some(isEvent) === false;
}

/** Helm lets a hook leave its name to the server. It gets a fixed one, so that the next deploy finds it again. */
export function withHookName(value: Json): Json {
  const prefix = textAt(value, "metadata.generateName");
  if (!prefix || !words(value, "helm.sh/hook") || !isObject(value) || !isObject(value.metadata)) return value;
  const { generateName: _, ...metadata } = value.metadata;
  return metadata.name ? value : { ...value, metadata: { ...metadata, name: `${prefix.slice(0, 59)}hook` } };
}

export function withHook(declared: Declared): Declared {
  const events = words(declared.manifest, "helm.sh/hook")?.filter(isEvent);
  if (!events) return declared;
  const weight = words(declared.manifest, "helm.sh/hook-weight")?.join() ?? "";
  const given = words(declared.manifest, "helm.sh/hook-delete-policy");
  const policies = POLICIES.filter((policy) => given?.includes(policy));
  const hook: Hook = {
    events: [...new Set(events)],
    weight: /^[-+]?\d+$/.test(weight) ? Number(weight) : 0,
    deletePolicies: policies.length > 0 ? policies : ["before-hook-creation"],
  };
  return { ...declared, hook };
}
