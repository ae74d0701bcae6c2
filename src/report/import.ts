import { inlineCommand } from "../io/printed-command.ts";
import type { ImportedHelmfile } from "../migrate/helmfile/import.ts";
import type { Commands, Imported } from "../migrate/import/import.ts";
import { stringifyJson } from "../object/json.ts";
import { describe } from "../object/manifest.ts";
import { draw } from "./draw.ts";
import { type Line, MARKS, spaced, textLine } from "./line.ts";
import { printableJson } from "./printable.ts";
import type { Style } from "./style.ts";
import { count } from "../object/words.ts";

const LET_GO: Record<Imported["tool"], string> = {
  terraform: "Then make Terraform forget them, and remove their blocks from the configuration. This deletes nothing:",
  pulumi: "Then make Pulumi forget them, and remove them from the program. This deletes nothing:",
  helm: "Then make Helm forget the release. This deletes only its history; `helm uninstall` would delete the objects:",
  cluster: "",
};

export function renderImport(imported: Imported, options: Style & { json: boolean }): string {
  if (options.json) return `${printableJson(stringifyJson(imported, 2))}\n`;
  const { objects, leftOut, warnings, commands } = imported;
  const withheld = objects.filter((object) => object.withheld.length > 0);
  const changed = objects.filter(({ changes }) => changes?.length);
  const report = spaced([
    [
      textLine(0, `Wrote ${count(objects.length, "object")} to ${imported.out}:`),
      ...objects.map((object): Line => ({ ...textLine(1, describe(object)), mark: MARKS.add })),
    ],
    section(
      "Left out:",
      leftOut.map(({ address, reason }) => `${address}: ${reason}`),
    ),
    section(
      "Secret values are not written, and stay in the cluster as they are. A new cluster gets none of them. To manage one, supply it from your secret store at deploy time, and take it out of the object's leadline/leave annotation:",
      withheld.map((object) => `${describe(object)}: ${object.withheld.join(", ")}`),
    ),
    warnings.map((warning) => textLine(0, `warning: ${warning}`, "warning")),
    section(
      "Adopting will change these fields:",
      changed.map((object) => `${describe(object)}: ${object.changes?.join(", ")}`),
    ),
    objects.every(({ changes }) => changes?.length === 0)
      ? [textLine(0, "The API server confirms that adopting them changes nothing and restarts nothing.", "added")]
      : [],
  ]);
  const stepsOf = ({ adopt, letGo }: Commands, where = ""): Line[][] => [
    section(`Take them over${where}:`, [adopt]),
    section(LET_GO[imported.tool], letGo),
  ];
  const steps = spaced(
    commands.cmd
      ? [...stepsOf(commands, ", in PowerShell"), ...stepsOf(commands.cmd, ", in cmd.exe")]
      : stepsOf(commands),
  );
  // A command that is wrapped cannot be copied.
  return `${draw(report, options)}\n${draw(steps, { ...options, width: Infinity })}`;
}

export function renderHelmfileImport(imported: ImportedHelmfile, options: Style & { json: boolean }): string {
  if (options.json) return `${printableJson(stringifyJson(imported, 2))}\n`;
  const { files, stacks, environments, leftOut, warnings } = imported;
  const scope =
    environments.length > 0 ? ` in ${count(environments.length, "environment")} (${environments.join(", ")})` : "";
  const project = files[0] === "leadline.yaml" ? [] : ["--project", files[0] ?? ""];
  const env = environments.slice(0, 1).flatMap((name) => ["--env", name]);
  const report = spaced([
    section(`Wrote ${count(stacks.length, "stack")}${scope} to:`, files),
    section(
      "Not carried over:",
      leftOut.map(({ address, reason }) => `${address}: ${reason}`),
    ),
    warnings.map((warning) => textLine(0, `warning: ${warning}`, "warning")),
    [
      textLine(
        0,
        `To see what taking the releases over would change, run ${inlineCommand(["leadline", "plan", ...project, ...env, "--adopt"])}.`,
      ),
    ],
  ]);
  return draw(report, options);
}

function section(title: string, items: string[]): Line[] {
  return items.length > 0 ? [textLine(0, title), ...items.map((item) => textLine(1, item))] : [];
}
