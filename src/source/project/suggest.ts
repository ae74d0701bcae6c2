import { suggestion } from "../../object/suggest.ts";

/** The way out of a wrong name: the known one that it is a slip or a short form of, or else all of them. */
export function oneOf(given: string, known: string[]): string {
  const longer = known.find((name) => given.length > 1 && name.startsWith(given.replace(/s$/, "")));
  return suggestion(longer ?? given, known).trimStart() || `Use one of ${known.join(", ")}.`;
}
