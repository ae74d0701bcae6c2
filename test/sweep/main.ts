/** `npm run sweep`. docs/sweep.md has the method. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { startSandbox } from "../../src/sandbox/start.ts";
import type { Verdict } from "./play.ts";
import { storyOf } from "./story.ts";
import { isChange, sweep } from "./sweep.ts";

function whole(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const options = new Command("sweep")
  .description("Generates changes to every kind, deploys them to a sandbox, and holds each plan to what happened.")
  .option("--seed <number>", "which changes are generated", whole, 1)
  .option("--count <number>", "about how many", whole, 5700)
  .option("--kinds <names>", "only these, such as Service,Job", (text) => text.split(","))
  .option("--kubernetes <version>", "the version to run, such as 1.29")
  .option("--stories <folder>", "write each disagreement's story there, instead of printing it")
  .parse()
  .opts<{ seed: number; count: number; kinds?: string[]; kubernetes?: string; stories?: string }>();

function tell({ life, events, faults }: Verdict): void {
  const name = `${life.kind.name}-${life.source.index}`;
  const story = storyOf(life, events, `${name} of seed ${options.seed} breaks the rule ${faults[0]?.rule}`);
  console.log(`${name}, after ${events.map((event) => (event.type === "created" ? event.by : event.type)).join(", ")}`);
  for (const { rule, detail } of faults.slice(0, 3)) console.log(`  ${rule}: ${detail.slice(0, 400)}`);
  if (!options.stories) return console.log(`\n${story}`);
  mkdirSync(options.stories, { recursive: true });
  writeFileSync(join(options.stories, `${name}.yaml`), story);
}

const disagrees = ({ faults }: Verdict): boolean => faults.length > 0;

function rowOf(verdicts: Verdict[]): Record<string, number> {
  const changes = verdicts.filter(isChange);
  const having = (outcome: string) => verdicts.filter((verdict) => verdict.outcome === outcome).length;
  return {
    changes: changes.length,
    updates: having("update"),
    replaces: having("replace"),
    unchanged: having("unchanged"),
    adopted: changes.filter(({ life }) => life.origin !== "leadline").length,
    edited: changes.filter(({ events }) => events.some(({ type }) => type === "edited")).length,
    refusals: having("refused"),
    disagreements: verdicts.filter(disagrees).length,
  };
}

const sandbox = await startSandbox({ version: options.kubernetes, controllers: false });
try {
  let done = 0;
  const { verdicts, unseeded } = await sweep(sandbox, {
    ...options,
    onBatch(batch) {
      batch.filter(disagrees).forEach(tell);
      console.error(`${(done += batch.filter(isChange).length)} changes in ${Math.round(process.uptime())} s`);
    },
  });
  const kinds = [...new Set(verdicts.map(({ life }) => life.kind.name))];
  const rows = kinds.map((name) => [name, rowOf(verdicts.filter(({ life }) => life.kind.name === name))] as const);
  const all = rowOf(verdicts);
  console.table({ ...Object.fromEntries(rows), all });
  if (unseeded.length > 0) console.log(`Not swept, for lack of a seed: ${unseeded.join(", ")}.`);
  console.log(
    `Kubernetes ${sandbox.version}, seed ${options.seed}: ${all.changes} changes over ${kinds.length} kinds, ${all.disagreements} disagreements.`,
  );
  process.exitCode = all.disagreements === 0 ? 0 : 1;
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await sandbox.stop();
}
