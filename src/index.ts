export { LeadlineError, type Problem } from "./object/problem.ts";
export * from "./program/api.ts";
