import type { Declared } from "../object/declaration.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import type { Document } from "./documents.ts";
import { objectsIn } from "./manifests.ts";

/** The objects that a tool generated from `file`. The output's lines are not the file's, so none is given. */
export function generatedFrom(file: string, documents: (Document | Problem)[]): Declared[] {
  try {
    return objectsIn(documents, file).map(({ manifest }) => ({ manifest, origin: { file } }));
  } catch (error) {
    throw new LeadlineError(problemsOf(error).map((problem) => ({ ...problem, source: file })));
  }
}
