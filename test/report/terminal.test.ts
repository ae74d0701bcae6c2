import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson } from "../../src/object/json.ts";
import type { Change } from "../../src/plan/plan.ts";
import { renderProblems } from "../../src/report/problems.ts";
import { styleFor } from "../../src/report/style.ts";
import { renderTable } from "../../src/report/table.ts";
import { widthOf } from "../../src/report/wrap.ts";
import { change, changed, many, plan, render, SHOP, saturated } from "./plans.ts";

const PLAIN = { color: false, width: 80 };

test("a refused plan prints whole", async () => {
  await expect(await render(SHOP)).toMatchFileSnapshot("fixtures/shop.txt");
});

test("the header says when the stack is new", async () => {
  expect(await render(plan([], { revision: 0 }))).toMatch(/^Stack shop in namespace shop, a new stack\nCluster prod /);
});

test.each([
  [
    [
      change("Job/a"),
      change("Job/b", { action: "replace" }),
      ...many(41, (index) => change(`Job/u${index}`, { action: "unchanged" })),
    ],
    "1 to update, 1 to replace, both verified by the API server. 41 unchanged.",
  ],
  [[change("Job/a", { action: "unchanged" })], "No changes. 1 unchanged."],
  [[change("Job/a", { action: "unchanged", adopts: [] })], "1 to adopt, verified by the API server."],
  [
    [change("Job/a", { verified: false })],
    "1 to update, not verified by the API server. To verify more, add --rehearse.",
  ],
])("the summary %#", async (changes, summary) => {
  expect((await render(plan(changes))).trimEnd().split("\n").at(-1)).toBe(summary);
});

test("a refused plan never says that there are no changes", async () => {
  expect(await render(plan([], { problems: SHOP.problems }))).toMatch(/\n\nRefused: 1 problem\.\n$/);
});

test("colour adds nothing but colour", async () => {
  const coloured = await render(SHOP, { color: true });
  expect(coloured).toContain("\x1b[1m\x1b[31mDATA LOSS");
  expect(stripVTControlCharacters(coloured)).toBe(await render(SHOP));
});

test("at any width, every row fits and no character is lost", async () => {
  const wide = {
    ...SHOP,
    changes: [
      ...SHOP.changes,
      change("ConfigMap/漢字", { fields: [changed("data.a", "漢😀".repeat(20), "e\u0301".repeat(50))] }),
    ],
  };
  const ink = (text: string): string => text.replace(/\s/g, "");
  const whole = ink(await render(wide, { width: Infinity }));
  for (let width = 20; width <= 130; width++) {
    const text = await render(wide, { width });
    expect(text.split("\n").filter((row) => widthOf(row) > width)).toEqual([]);
    expect(ink(text)).toBe(whole);
  }
});

describe("text stays text", () => {
  const FAKE = "- Secret shop/fake";
  const piece = fc.constantFrom(
    "\x1b[2J",
    "\x1b]0;t\x07",
    "\x9b",
    "\n",
    "\r",
    "\b",
    "\0",
    "\x7f",
    "\x85",
    "\u202e",
    "\u2066",
    "\u200b",
    "\u2028",
    "\ud800",
    "\u{e0041}",
    " ".repeat(37),
    FAKE,
    "__proto__",
    '"',
  );
  const text = fc.array(piece, { minLength: 1, maxLength: 6 }).map((pieces) => pieces.join(""));

  test("in a terminal", async () => {
    await fc.assert(
      fc.asyncProperty(text, fc.integer({ min: 20, max: 120 }), fc.boolean(), async (value, width, verbose) => {
        const rows = (await render(saturated(value), { width, verbose })).split("\n");
        expect(rows.join("")).toMatch(/^[ -~±→…│·⋮•]*$/);
        expect(rows.filter((row) => row.startsWith("- "))).toEqual([]);
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  test("in JSON, which still holds the same values", async () => {
    await fc.assert(
      fc.asyncProperty(text, async (value) => {
        const json = await render(saturated(value), { format: "json" });
        expect(json).toMatch(/^[ -~\n]*$/);
        expect(JSON.stringify(JSON.parse(json))).toBe(JSON.stringify(saturated(value)));
      }),
      { seed: 1, numRuns: 50 },
    );
  });
});

test("JSON keeps every digit of a 64-bit integer", async () => {
  const big = plan([change("Job/a", { fields: [changed("spec.n", 9007199254740993n, -9223372036854775808n)] })]);
  expect(parseJson(await render(big, { format: "json" }))).toEqual(big);
});

test("problems give their place, and say a shared message once", () => {
  const denied = (name: string) => ({
    code: "forbidden",
    message: "Ask for the right.",
    object: change(name),
    source: "a.yaml:3",
  });
  const problems = [
    { code: "helm-failed", message: "helm said:\nerror: no chart\n" },
    denied("Job/a"),
    { ...denied("Job/b"), field: "spec.x" },
  ];
  expect(renderProblems(problems, PLAIN).split("\n")).toEqual([
    "error: helm said: [helm-failed]",
    "    │ error: no chart",
    "",
    "error: a.yaml:3: Job shop/a [forbidden]",
    "error: a.yaml:3: Job shop/b, spec.x [forbidden]",
    "    Ask for the right.",
    "",
  ]);
  expect(renderProblems([{ code: "old", message: "Old." }], { ...PLAIN, warning: true })).toBe("warning: Old. [old]\n");
  expect(renderProblems([], PLAIN)).toBe("");
});

test("a table lines up, and becomes lists where it cannot", () => {
  const rows = [
    ["STACK", "REVISION", "BY"],
    ["漢字", "12", "ci\x1b"],
    ["storefront", "3", "ann"],
  ];
  expect(renderTable(rows, PLAIN)).toBe(
    "STACK        REVISION   BY\n漢字         12         ci\\u001b\nstorefront   3          ann\n",
  );
  expect(renderTable(rows, { ...PLAIN, width: 24 })).toContain(
    "\n\nSTACK     storefront\nREVISION  3\nBY        ann\n",
  );
});

test.each([
  [{ isTTY: true, columns: 90 }, {}, { color: true, width: 90 }],
  [{ isTTY: true, columns: 0 }, { NO_COLOR: "1" }, { color: false, width: 80 }],
  [{ isTTY: true, columns: 90 }, { NO_COLOR: "" }, { color: true, width: 90 }],
  [{ isTTY: true, columns: 90 }, { TERM: "dumb" }, { color: false, width: 90 }],
  [{ isTTY: true, columns: 90 }, { FORCE_COLOR: "0" }, { color: false, width: 90 }],
  [{}, {}, { color: false, width: Infinity }],
  [{}, { FORCE_COLOR: "1", COLUMNS: "60" }, { color: true, width: 60 }],
])("the style of %j under %j", (stream, env, style) => expect(styleFor(stream, env)).toEqual(style));

test("the server's reason is given once, beside its field, and any other reason under the object", async () => {
  const fields = [{ ...changed("spec.selector.app", "a", "b"), forcesReplace: "field is immutable" }];
  const reason = "spec.selector: field is immutable";
  const replaced = (more: Partial<Change>) =>
    render(plan([change("Job/a", { action: "replace", fields, reason, ...more })]));
  expect(await replaced({ reasonInFields: true })).not.toContain("why:");
  expect(await replaced({ reasonInFields: true, fields: [] })).toContain(`why: ${reason}`);
  expect(await replaced({ reason: `${reason}; spec.x: is too long` })).toContain("spec.x: is too long");
});

test("a rollout is said even when there is no pod to restart", async () => {
  const idle = change("Deployment/a", { rollout: true, pods: 0 });
  expect(await render(plan([idle]))).toContain("update, restarts pods (it has none now)");
});

test("a replaced Job runs again, and is not said to restart", async () => {
  const job = change("Job/a", {
    rollout: true,
    notes: ["It runs again."],
    action: "replace",
    impact: "restart",
    apiVersion: "batch/v1",
  });
  expect(await render(plan([job]))).toMatch(/Job \S+ +replace\n +note: It runs again/);
  expect(await render(plan([{ ...job, apiVersion: "apps/v1", kind: "Deployment" }]))).toContain("restarts pods");
});
