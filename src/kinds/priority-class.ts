import type { Kind } from "./kind.ts";

export const priorityClass: Kind = {
  teardown: "definition",
  // Admission refuses a second default, even under the name of the first.
  reserves: (object) =>
    object.globalDefault ? [{ what: "the global default priority", paths: [["globalDefault"]] }] : [],
};
