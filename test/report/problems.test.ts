import { expect, test } from "vitest";
import { refusalProblem, statusOf } from "../../src/cluster/status.ts";
import { describe } from "../../src/object/manifest.ts";
import { type Problem, withAdvice } from "../../src/object/problem.ts";
import { secretsOf } from "../../src/object/secrets.ts";
import { explain } from "../../src/plan/problems.ts";
import { renderProblems } from "../../src/report/problems.ts";
import { change, many, plan, render } from "./plans.ts";

const PLAIN = { color: false, width: Infinity };

function problems(length: number, messageOf: (object: string, name: string, index: number) => string): Problem[] {
  return many(length, (index) => {
    const object = change(`ConfigMap/c${index}`);
    return {
      code: "denied",
      message: messageOf(describe(object), object.name, index),
      object,
      source: `a.yaml:${index}`,
    };
  });
}

test.each<[Parameters<typeof problems>[1], string]>([
  [
    (object) => `${object} is in Namespace shop, which does not exist.`,
    "Each is in Namespace shop, which does not exist.",
  ],
  [() => "The cluster has no kind Thing.", "The cluster has no kind Thing."],
  [(object) => `${object}: would violate PodSecurity`, "For each: would violate PodSecurity"],
])("100 problems with one cause are one message, with every place: %#", (messageOf, message) => {
  expect(renderProblems(problems(100, messageOf), PLAIN).trimEnd().split("\n")).toEqual([
    "error: 100 objects [denied]",
    ...many(100, (index) => `    a.yaml:${index}: ConfigMap shop/c${index}`),
    `    ${message}`,
  ]);
});

const refusal = (message: string, status = 403) =>
  statusOf({ status, text: JSON.stringify({ kind: "Status", message }) });
const lastLine = (all: Problem[]) => renderProblems(all, PLAIN).trimEnd().split("\n").at(-1)?.trim();
const aboutMap = (name: string) => ({ ref: change(`ConfigMap/${name}`), secrets: secretsOf([], [], []) });

test.each([
  ["", "forbidden"],
  ['admission webhook "w" denied the request: ', "invalid"],
])("refusals in which the server repeats each name are one cause: %s%s", (by, word) => {
  const refused = (name: string, named = name) =>
    explain(aboutMap(name), refusal(`${by}configmaps "${named}" is ${word}: it needs a team`), "create");
  expect(lastLine(["a", "b", "c"].flatMap((name) => refused(name)))).toBe(
    `The cluster refuses to create each of them: ${by}it needs a team.`,
  );
  expect(refused("a", "other")[0]?.message).toContain(`configmaps "other" is ${word}`);
});

test("a verb that is denied on several resources is one cause", () => {
  const denied = many(4, (index) => {
    const object = change(`ConfigMap/c${index}`);
    const resource = index % 2 ? '"jobs" in API group "batch"' : '"pods" in API group ""';
    const status = refusal(`x "${object.name}" is forbidden: User "ci" cannot get resource ${resource}`);
    return { ...refusalProblem(status, `get ${describe(object)}`), object };
  });
  expect(denied[1]?.missingRight).toEqual({ verb: "get", resource: "jobs", group: "batch" });
  expect(lastLine(denied)).toBe(
    `Cannot get each of them: User "ci" cannot get pods, jobs.batch. Ask the cluster's administrator for that right.`,
  );
});

test("a denial names the policy that gave it, not one that it quotes, and no secret value", () => {
  const status = refusal(
    `configmaps "a" is forbidden: ValidatingAdmissionPolicy 'teams' with binding 'users' denied request: no`,
    422,
  );
  const about = aboutMap("a");
  expect(explain(about, status, "create")).toMatchObject([{ code: "denied", policy: "teams" }]);
  const secrets = { ...about.secrets, values: ["teams"] };
  expect(JSON.stringify(explain({ ...about, secrets }, status, "create"))).not.toContain("teams");
});

test("problems with different causes stay apart, even where one object's name begins another's", () => {
  const messageOf = (object: string, _: string, index: number) => `${object} collides with ${object}-${index % 2}.`;
  const text = renderProblems(problems(6, messageOf), PLAIN);
  for (const { message } of problems(6, messageOf)) expect(text).toContain(message);
});

test("a plan gives the first places, and all of them under --verbose", async () => {
  const refused = plan([], { problems: problems(100, (object) => `${object} exists.`) });
  expect(await render(refused)).toMatch(/shop\/c9\n +… and 90 more\n +Each exists\.\n\n… marks what is folded/);
  expect(await render(refused, { verbose: true })).toContain("a.yaml:99: ConfigMap shop/c99");
});

test("problems that differ, but have one way out, give it once", () => {
  const conflicts = problems(3, (_, name) => `It was set to ${name}.`).map((one) =>
    withAdvice(one, "Pass --force-conflicts."),
  );
  expect(renderProblems(conflicts, PLAIN).split("\n\n")).toEqual([
    ...many(3, (index) => `error: a.yaml:${index}: ConfigMap shop/c${index} [denied]\n    It was set to c${index}.`),
    "For each of these 3: Pass --force-conflicts.\n",
  ]);
  // A plan that an earlier release saved has no `advice`, and a caller may add to a message. Each is then printed whole.
  for (const others of [
    conflicts.map(({ advice: _, ...rest }) => rest),
    conflicts.map((one) => ({ ...one, message: `${one.message} Nothing was deleted.` })),
  ])
    for (const { message } of others) expect(renderProblems(others, PLAIN)).toContain(message);
});
