import type { Kind } from "./kind.ts";

export const networkPolicy: Kind = {
  teardown: "support",
  // Left as it was, it would switch off the first egress rule.
  rederived: [["spec", "policyTypes"]],
};

export const ingress: Kind = {
  replace: () => ({ impact: "downtime", reason: "it routes no traffic until it is created again" }),
};
