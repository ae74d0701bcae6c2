import { delimiter, dirname } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { privateSandbox } from "../support/cluster.ts";
import { scratchFolder } from "../support/run.ts";
import { tool } from "../support/tools.ts";
import { compare, type Outcome } from "./compare.ts";
import { playStories } from "./differential.ts";
import { type Story, storyOf } from "./story.ts";

test("a quick seed of generated charts ends as it does under Helm 3 and Helm 4", { timeout: 300_000 }, async () => {
  const helms = { 3: await tool("helm", "kubernetes-helm=3"), 4: await tool("helm", "kubernetes-helm=4") };
  vi.stubEnv("PATH", `${dirname(helms[4])}${delimiter}${process.env.PATH}`);
  const sandbox = await privateSandbox({ controllers: false });
  onTestFinished(() => sandbox.stop());
  const stories = Array.from({ length: 10 }, (_, index) => storyOf(1, index));
  const verdicts = await playStories(stories, {
    kubeconfig: sandbox.kubeconfig,
    scratch: scratchFolder(),
    helms,
    jobs: 3,
  });
  expect(verdicts.map(({ unexplained }) => unexplained)).toEqual(Array(20).fill(undefined));
});

test.each<[string, Partial<Outcome>]>([
  ["a hook that did not run", { runs: [] }],
  ["a hook that ran too late", { runs: [{ name: "seed", value: "v1", hasFailed: false, saw: { main: "v1" } }] }],
  ["another value", { objects: { main: "v2" } }],
  ["a failure", { error: "refused" }],
])("no rule explains %s", (_, difference) => {
  const helm = { runs: [{ name: "seed", value: "v1", hasFailed: false, saw: {} }], objects: { main: "v1" } };
  const story = { name: "one", steps: [{ operation: "install" as const, chart: { templates: [] } }] };
  expect(compare(story, [helm], [helm], "4").unexplained).toBeUndefined();
  expect(compare(story, [helm], [{ ...helm, ...difference }], "4").unexplained).toBeDefined();
});

test("only Helm 4 may miss the chart's own CRD, and only at the install", () => {
  const chart = { templates: [] };
  const story: Story = {
    name: "one",
    steps: [
      { operation: "install", chart },
      { operation: "upgrade", chart },
    ],
  };
  const saw = (...values: string[]): Outcome[] =>
    values.map((capabilities) => ({ runs: [], objects: { capabilities } }));
  expect(compare(story, saw("false", "true"), saw("true", "true"), "4").unexplained).toBeUndefined();
  expect(compare(story, saw("false", "true"), saw("true", "true"), "3").unexplained).toBeDefined();
  expect(compare(story, saw("true", "false"), saw("true", "true"), "4").unexplained).toBeDefined();
  expect(compare(story, saw("false", "true"), saw("false", "true"), "4").unexplained).toBeDefined();
});
