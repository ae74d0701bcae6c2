import { type Declaration, type Expression, type Origin, outputIn, type Referent } from "../object/declaration.ts";
import { describe } from "../object/manifest.ts";
import { refTo } from "./handle.ts";
import { programError } from "./origin.ts";

/** Refuses a reference to what the declaration lacks: a dropped object, or one of another run. */
export function checkReferents({ objects, reads = [], clusters = [], outputs = [] }: Declaration): void {
  const known = new Set<Referent>([...objects, ...reads]);
  const check = (origin: Origin, used: Referent[]): void => {
    const stranger = used.find((referent) => !known.has(referent) && !outputIn(referent));
    if (!stranger) return;
    const message = `This refers to ${describe(refTo(stranger))}, which was dropped or belongs to another stack. To use an object that this stack does not hold, use read().`;
    throw programError("unknown-referent", message, origin);
  };
  const sourcesOf = (value?: Expression): Referent[] => value?.sources.map(({ from }) => from) ?? [];
  for (const { origin, after = [], inputs = [] } of objects) {
    check(origin, [...after, ...inputs.flatMap(({ value }) => sourcesOf(value))]);
  }
  for (const { origin, after = [] } of reads) check(origin, after);
  for (const { origin, kubeconfig } of clusters) check(origin, sourcesOf(kubeconfig));
  for (const { origin, value } of outputs) check(origin, sourcesOf(value));
}
