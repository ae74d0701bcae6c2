import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { commandTree } from "../../src/cli/run.ts";
import { leadline } from "../support/cli.ts";

test.each([
  ["help", "leadline [options] [command]"],
  ["help plan", "leadline plan "],
  ["help sandbox", "leadline sandbox [options] [command]"],
  ["help sandbox up", "leadline sandbox up "],
  ["sandbox help up", "leadline sandbox up "],
])("%s shows that command's usage", async (line, usage) => {
  expect(await leadline(line.split(" "))).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`Usage: ${usage}`),
  });
});

test.each([
  ["help drfit", "Did you mean drift?"],
  ["help nope", "unknown command 'nope'"],
  ["drfit --help", "Did you mean drift?"],
  ["help sandbox dwon", "Did you mean down?"],
])("%s reports the typo", async (line, said) => {
  expect(await leadline(line.split(" "))).toMatchObject({ status: 1, stderr: expect.stringContaining(said) });
});

const page = readFileSync(new URL("../../docs/cli.md", import.meta.url), "utf8");
const sections = new Map(page.split(/^#+ /m).map((text) => [text.slice(0, text.indexOf("\n")), text]));
const { commands } = await commandTree("0");

test.each(commands.map((command) => [command.name(), command] as const))(
  "docs/cli.md files each flag of %s under the heading that the help does",
  (name, { options }) => {
    for (const { long, helpGroupHeading = "Options:" } of options.filter(({ hidden }) => !hidden)) {
      const title = helpGroupHeading === "Options:" ? `leadline ${name}` : helpGroupHeading.slice(0, -1);
      expect(sections.get(title), `${long} under ${title}`).toMatch(new RegExp(`^\\| \`[^|]*${long}\\b`, "m"));
    }
  },
);
