import type { ToolPlan } from "./tool-plan.ts";
import { type ToolDocument, unrecognized } from "./document.ts";
import { formatOf } from "./format.ts";
import { readPulumiPreview } from "./pulumi/preview.ts";
import { readTerraformPlan } from "./terraform/plan.ts";

export const PLANS_WANTED = "Give the output of `terraform show -json PLANFILE` or of `pulumi preview --json`.";

export function readToolPlan(document: ToolDocument): ToolPlan {
  const format = formatOf(document);
  if (format === "Terraform plan") return readTerraformPlan(document);
  if (format === "Pulumi preview") return readPulumiPreview(document);
  const what = format ? `This is a ${format}, which \`leadline import\` reads.` : "This JSON is not a plan.";
  throw unrecognized(document.file, `${what} ${PLANS_WANTED}`);
}
