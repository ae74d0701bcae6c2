import { dig, own } from "../object/json.ts";
import type { Kind } from "./kind.ts";

export const resourceQuota: Kind = {
  teardown: "support",
  governs: "quota",
  limitOn: (object, resource) => own(dig(object, "spec.hard"), resource),
};

export const limitRange: Kind = {
  teardown: "support",
  governs: "defaults",
  denials: /(minimum|maximum) \S+ usage per|limit to request ratio per|failed quota: .* must specify/,
};
