import { unsupportedFormat, type ToolDocument, unrecognized } from "./document.ts";

type Format = "Terraform plan" | "Terraform state" | "Pulumi preview" | "Pulumi stack export";

/** Tells the formats apart, and refuses a version whose meaning may have changed. */
export function formatOf({ content, file }: ToolDocument): Format | undefined {
  const has = (...keys: string[]): boolean => keys.some((key) => key in content);
  const { format_version: shown, version } = content;
  if (typeof shown === "string" && /^\d+(\.\d+)*$/.test(shown) && !has("provider_schemas", "valid")) {
    const format = has("resource_changes", "planned_values", "configuration") ? "Terraform plan" : "Terraform state";
    // Terraform raises the minor version only for additions.
    if (Number.parseInt(shown, 10) > 1) throw unsupportedFormat(file, format, shown, "versions up to 1.x");
    return format;
  }
  if (has("encrypted_data")) throw unrecognized(file, "This state is encrypted. Give the output of `tofu show -json`.");
  if (typeof version === "number" && has("lineage", "terraform_version")) {
    if (version !== 4) throw unsupportedFormat(file, "Terraform state", version, "version 4");
    return "Terraform state";
  }
  if (typeof version === "number" && has("deployment", "checkpoint")) {
    if (version > 4) throw unsupportedFormat(file, "Pulumi stack export", version, "versions 3 and 4");
    return "Pulumi stack export";
  }
  if (!has("steps", "changeSummary") || has("jobs", "apiVersion")) return undefined;
  if (typeof version === "number" && version > 1) throw unsupportedFormat(file, "Pulumi preview", version, "version 1");
  return "Pulumi preview";
}
