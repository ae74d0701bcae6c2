import { expect, test } from "vitest";
import type { Change } from "../../src/plan/plan.ts";
import { columnsOf } from "../../src/report/html/graph.ts";
import { change, many, plan, render } from "./plans.ts";

const names = (changes: Change[]): string => changes.map(({ name }) => name).join("+");
const drawn = (changes: Change[]): string[][] =>
  columnsOf(changes).map((boxes) =>
    boxes.map((box) => [names(box.changes), ...box.after.map((other) => names(other.changes))].join("<")),
  );

test("leaves out loners, and links that other links imply", () => {
  const a = change("Namespace/a");
  const b = change("ConfigMap/b", { after: [a] });
  const c = change("Deployment/c", { after: [a, b, change("Secret/elsewhere")] });
  expect(drawn([c, b, a, change("ConfigMap/alone")])).toEqual([["a"], ["b<a"], ["c<b"]]);
});

test("puts like objects of a large plan in one box, but never a replace", () => {
  const root = change("Namespace/root");
  const jobs = many(2, (index) => change(`Job/j${index}`, { action: "replace", after: [root] }));
  const columns = columnsOf([
    root,
    ...jobs,
    ...many(1000, (index) => change(`ConfigMap/c${index}`, { after: [root] })),
  ]);
  expect(columns.map((boxes) => boxes.map(({ changes }) => changes.length))).toEqual([[1], [1, 1, 1000]]);
});

test("ends on a cycle, and says when there is too much to draw", async () => {
  expect(drawn([change("Job/a", { after: [change("Job/b")] }), change("Job/b", { after: [change("Job/a")] })])).toEqual(
    [],
  );
  const chain = many(2000, (index) => change(`Job/j${index}`, { after: [change(`Job/j${index - 1}`)] }));
  expect(await render(plan(chain), { format: "html" })).toContain("2,000 objects are too many to draw");
});
