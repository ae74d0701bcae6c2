/** A pipe cannot be read a second time, so a plan that has no other source keeps what it declared. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Declaration } from "../object/declaration.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import { withSecretCopies } from "../object/secret-copies.ts";
import type { Request } from "./file.ts";
import { askAgain } from "./encrypt-inputs.ts";

/** A pipe that the shell named, as with `<(...)`, counts as standard input from here on. */
export function withInput(request: Request, { objects }: Declaration): Request {
  const [source, ...others] = request.sources ?? [];
  if (source === undefined || others.length > 0) return request;
  if (source !== "-" && !statSync(resolve(request.cwd, source), { throwIfNoEntry: false })?.isFIFO()) return request;
  const input = objects.map(({ manifest, secrets, origin: { file, line } }) => ({ manifest, secrets, file, line }));
  return { ...request, sources: ["-"], input };
}

/** Reads the sources. What the plan kept takes the place of standard input only where nothing is piped in. */
export async function declaredAgain({ input, withheld }: Request, read: () => Promise<Declaration>) {
  if (!input && !withheld?.includes("input")) return read();
  const piped = process.stdin.isTTY ? undefined : await read().catch(unlessEmpty);
  if (piped) return piped;
  if (!input) throw new LeadlineError({ code: "values-withheld", message: askAgain(["input"]) });
  return {
    objects: withSecretCopies(input.map(({ manifest, secrets, ...origin }) => ({ manifest, secrets, origin }))),
  };
}

function unlessEmpty(error: unknown): undefined {
  if (problemsOf(error)[0]?.code !== "empty-input") throw error;
  return undefined;
}
