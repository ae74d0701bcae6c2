import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { parseMapping } from "../../../src/gitops/fields.ts";
import { listAt, parseJson, textAt } from "../../../src/object/json.ts";
import { must, run } from "../../support/run.ts";
import { tool } from "../../support/tools.ts";
import { folderOf } from "./support.ts";

const [GITHUB = "", GITLAB = ""] = ["github-actions", "gitlab-ci"].map((folder) =>
  join(import.meta.dirname, "../../../examples", folder, "gitops.yml"),
);
const read = (file: string) => parseMapping(readFileSync(file, "utf8"), file);

test("the GitHub workflow passes actionlint", async () => {
  expect(await run(await tool("actionlint"), [GITHUB])).toEqual({ status: 0, stdout: "", stderr: "" });
});

test.each([
  {
    name: "GitHub",
    script: textAt(listAt(read(GITHUB), "jobs.comment.steps").at(-1), "run"),
    edit: "PATCH /repos/a/b/issues/comments/",
    list: "/repos/a/b/issues/7/comments",
  },
  {
    name: "GitLab",
    script: listAt(read(GITLAB), "gitops-comment.script")[0],
    edit: "PUT /projects/3/merge_requests/7/notes/",
    list: "/projects/3/merge_requests/7/notes",
  },
])("the $name workflow keeps one comment, among many and beside a look-alike", async ({ script, edit, list }) => {
  const mark = "<!-- leadline gitops -->\n";
  const comments = Array.from({ length: 120 }, (_, id) => ({
    id,
    body: `${mark}a person's`,
    user: { login: "someone" },
    author: { id: 1 },
  }));
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://test");
    const call = `${request.method} ${pathname}`;
    void text(request).then((sent) => {
      const body = (sent && textAt(parseJson(sent), "body")) || "";
      const page = Number(searchParams.get("page"));
      if (request.headers.authorization !== "Bearer token") response.statusCode = 401;
      else if (call === "GET /user") response.write('{"id": 2}');
      else if (call === `GET ${list}`) response.write(JSON.stringify(comments.slice(page * 100 - 100, page * 100)));
      else if (call === `POST ${list}`)
        comments.push({ id: comments.length, body, user: { login: "github-actions[bot]" }, author: { id: 2 } });
      else if (call.startsWith(edit)) Object.assign(comments[Number(call.slice(edit.length))] ?? {}, { body });
      else response.statusCode = 404;
      response.end();
    });
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = {
    PATH: [dirname(await tool("jq")), dirname(await tool("curl")), process.env.PATH].join(delimiter),
    GITHUB_API_URL: api,
    GITHUB_REPOSITORY: "a/b",
    NUMBER: "7",
    TOKEN: "token",
    CI_API_V4_URL: api,
    CI_MERGE_REQUEST_PROJECT_ID: "3",
    CI_MERGE_REQUEST_IID: "7",
    COMMENT_TOKEN: "token",
  };

  for (const report of ["first", 'a "second" $(one) `here`\n', ""]) {
    const cwd = folderOf({ "report.md": report, "gitops-report.md": report });
    await must("bash", ["-eo", "pipefail", "-c", typeof script === "string" ? script : "false"], { cwd, env });
    expect(comments.slice(120).map(({ body }) => body)).toEqual([
      report ? mark + report : expect.stringContaining("no report"),
    ]);
  }
  expect(new Set(comments.slice(0, 120).map(({ body }) => body)).size).toBe(1);
});
