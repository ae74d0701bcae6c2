import { setTimeout as sleep } from "node:timers/promises";
import { test } from "vitest";
import { PASSWORD, SCENARIOS } from "./scenarios.ts";
import { freshStack } from "./stack.ts";

/** Starts are spaced out, or a small machine would be measuring its own queue. */
let turn = Promise.resolve();
function takeTurn(): Promise<void> {
  const mine = turn;
  turn = mine.then(() => sleep(4_000));
  return mine;
}

test.concurrent.for(SCENARIOS)("$name", async ({ name, before, objects, fails, quotes }, context) => {
  const { expect, annotate, onTestFinished } = context;
  await takeTurn();
  const stack = await freshStack(name);
  onTestFinished(stack.remove);
  if (before) {
    expect(await stack.apply(before.objects, "--no-wait")).toMatchObject({ status: 0 });
    await sleep(1000 * before.settle);
  }

  // After a quota refuses a pod, its controller may take 164 s to try again.
  const { status, stdout, stderr, seconds } = await stack.apply(objects, "--timeout", "270s");
  await annotate(`exit status ${status} after ${seconds} s`);
  expect(status, stderr).toBe(fails ? 1 : 0);
  expect(stdout + stderr).not.toContain(PASSWORD);
  if (!fails) return;
  // The terminal report wraps long lines.
  const report = stderr.replace(/\s+/g, " ");
  expect(report).toMatch(fails);
  if (quotes) expect(report).toContain(quotes);
  expect(seconds, stderr).toBeLessThan(60);
});

test.concurrent("applying again after a failed rollout fails again", async ({ expect }) => {
  const stack = await freshStack("applied-twice");
  const { objects = [], fails = "" } = SCENARIOS.find(({ name }) => name === "crash-loop") ?? {};
  for (const attempt of ["first", "again"]) {
    const { status, stderr } = await stack.apply(objects);
    expect(status, `${attempt}: ${stderr}`).toBe(1);
    expect(stderr.replace(/\s+/g, " ")).toMatch(fails);
  }
  await stack.remove();
});
