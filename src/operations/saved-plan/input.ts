/** Standard input cannot be read a second time, so a plan that has no other source keeps what it declared. */
import type { Declaration } from "../../object/declaration.ts";
import { LeadlineError, problemsOf } from "../../object/problem.ts";
import type { Request } from "./file.ts";
import { askAgain } from "./veil.ts";

export function inputOf({ sources }: Request, { objects }: Declaration): Request["input"] {
  if (sources?.join() !== "-") return undefined;
  return objects.map(({ manifest, origin: { file, line } }) => ({ manifest, file, line }));
}

/** Reads the sources. What the plan kept takes the place of standard input only where nothing is piped in. */
export async function declaredAgain({ input, withheld }: Request, read: () => Promise<Declaration>) {
  if (!input && !withheld?.includes("input")) return read();
  const piped = process.stdin.isTTY ? undefined : await read().catch(unlessEmpty);
  if (piped) return piped;
  if (!input) throw new LeadlineError({ code: "values-withheld", message: askAgain(["input"]) });
  return { objects: input.map(({ manifest, ...origin }) => ({ manifest, origin })) };
}

function unlessEmpty(error: unknown): undefined {
  if (problemsOf(error)[0]?.code !== "empty-input") throw error;
  return undefined;
}
