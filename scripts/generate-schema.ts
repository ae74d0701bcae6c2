/** Writes the project file's JSON Schema from its valibot shape. With `--check`, it fails if the file is out of date. */
import { readFileSync, writeFileSync } from "node:fs";
import { toJsonSchema } from "@valibot/to-json-schema";
import { projectShape, sharedShapes } from "../src/source/project/shape.ts";

const FILE = "schema/leadline.schema.json";

const { $schema, ...shape } = toJsonSchema(projectShape, {
  definitions: sharedShapes,
  // A mapping's pipe starts with a check that it is not a list, and ends with the schema of its keys.
  typeMode: "output",
  // A rule between two keys is left to Leadline.
  ignoreActions: ["check"],
});
const schema = { $schema, title: "Leadline project file", ...shape };
const text = `${JSON.stringify(schema, undefined, 2)}\n`;

if (!process.argv.includes("--check")) writeFileSync(FILE, text);
else if (readFileSync(FILE, "utf8").replaceAll("\r\n", "\n") !== text) {
  console.error(`${FILE} is out of date. Run npm run generate:schema.`);
  process.exitCode = 1;
}
