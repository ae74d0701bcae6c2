import type { Json } from "./json.ts";

/** One difference between an object as it is and as it will be. */
export interface FieldChange {
  /** List entries are named by identity: `spec.template.spec.containers[name=app].env[name=TOKEN]`. */
  path: string;
  change: "add" | "remove" | "change" | "move";
  before?: Json;
  after?: Json;
  /** For a move: the entry's position in its list before and after, from 0. */
  from?: number;
  to?: number;
  /** Where `path` names a list entry only by its position: which entry that is, such as `resources: pods`. */
  entry?: string;
  /** The value is secret, or holds one. Each secret in `before` and `after` is replaced by `(secret)`. */
  secret?: true;
  /** The new value is not known yet, or holds one that is not, shown as `(unknown)`. This says what it waits for. */
  unknown?: string;
  /** The server's reason for refusing this change in place. */
  forcesReplace?: string;
}

export const SECRET = "(secret)";
export const UNKNOWN = "(unknown)";
