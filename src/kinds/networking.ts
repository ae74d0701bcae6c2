import { withValue } from "../object/path.ts";
import type { Kind } from "./kind.ts";

export const networkPolicy: Kind = {
  teardown: "support",
  // Left as it was, it would switch off the first egress rule.
  rederived: [["spec", "policyTypes"]],
};

export const ingress: Kind = {
  replace: () => ({ impact: "downtime", reason: "it routes no traffic until it is created again" }),
};

export const ipAddress: Kind = {
  renamed: (manifest, token) => withValue(manifest, ["metadata", "name"], `2001:db8::f${token.slice(0, 3)}`),
};
