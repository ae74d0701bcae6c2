/** All that programs import. Whatever is added here can never be taken away. */
export type { Json } from "../object/json.ts";
export { fromBase64, map, secret, text, toBase64 } from "./derive.ts";
export type * as k8s from "./generated/groups.ts";
export type { Kinds, Manifest } from "./kinds.ts";
export type { Handle, Included, Scope, StackScope } from "./scope.ts";
export { type Stack, stack } from "./stack.ts";
export type { Input, Reference } from "./values.ts";
