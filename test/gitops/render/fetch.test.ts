import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { parseRemoteBase } from "../../../src/gitops/render/remote-base.ts";
import { repositoryKey } from "../../../src/gitops/repository/url.ts";
import { leadline } from "../../support/cli.ts";
import { must } from "../../support/run.ts";
import {
  application,
  chart,
  commit,
  configMap,
  fluxSource,
  git,
  helmRelease,
  kustomization,
  object,
} from "./repository.ts";
import { folderOf, namesIn, render, repositoryWith, useTools, valuesIn, verdict } from "./support.ts";

const toolRuns = useTools("kubernetes-helm=4");
afterEach(() => void vi.unstubAllEnvs());

test("another repository is fetched with the user's git, cached, or mapped to a folder", async () => {
  const repoURL = "https://git.example.com/acme/lib.git";
  const lib = repositoryWith(
    { "web/a.yaml": configMap("old"), "web/kustomization.yaml": { resources: ["a.yaml"] } },
    repoURL,
  );
  git(lib, "tag", "v1.2.0");
  const old = git(lib, "rev-parse", "HEAD");
  commit(lib, { "web/a.yaml": configMap("new") });
  const revisions = { head: "HEAD", tag: "v1.2.0", commit: old, range: ">=1.0.0" };
  const cwd = repositoryWith({
    "apps.yaml": [
      ...Object.entries(revisions).map(([name, targetRevision]) =>
        application(name, { repoURL, path: "web", targetRevision }),
      ),
      application("base", { path: "overlay" }),
    ],
    "overlay/kustomization.yaml": { namePrefix: "my-", resources: [`${repoURL}//web?ref=v1.2.0`] },
  });
  const namesWith = async (options: Parameters<typeof render>[1]) =>
    Object.values(await render(cwd, options)).flatMap(namesIn);
  const expected = ["new", "old", "old", "old", "my-old"];

  expect(new Set(Object.values(await render(cwd)).map(verdict))).toEqual(new Set(["unknown not-fetched"]));
  expect(await namesWith({ repos: [`git@git.example.com:acme/lib=${lib}`] })).toEqual(expected);
  // The user's own configuration sends that URL to the folder, so nothing is dialled.
  vi.stubEnv("GIT_CONFIG_COUNT", "1")
    .stubEnv("GIT_CONFIG_KEY_0", `url.file://${lib}.insteadOf`)
    .stubEnv("GIT_CONFIG_VALUE_0", repoURL);
  expect(await namesWith({ offline: false })).toEqual(expected);
  commit(lib, { "web/a.yaml": configMap("newer") });
  expect(await namesWith({})).toEqual(expected);
  expect((await namesWith({ offline: false }))[0]).toBe("newer");
});

test("a chart is pulled with the user's helm once, for a source, a dependency and a HelmRelease", async () => {
  const served = folderOf({
    ...chart("db"),
    "db/values.schema.json": '{"$schema": "http://json-schema.org/draft-07/schema#"}',
  });
  const server = createServer(({ url = "" }, response) => response.end(readFileSync(join(served, url))));
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await must("helm", ["package", "db"], { cwd: served });
  await must("helm", ["repo", "index", "."], { cwd: served });

  const cwd = repositoryWith({
    "apps.yaml": [
      application("source", [
        { repoURL: url, chart: "db", targetRevision: "1.0.0", helm: { valueFiles: ["$git/db.yaml"] } },
        { ref: "git" },
      ]),
      application("umbrella", { path: "umbrella" }),
      kustomization("releases", "releases"),
    ],
    "db.yaml": { level: "git" },
    ...chart("umbrella", { dependencies: [{ name: "db", version: "^1", repository: url }] }),
    "umbrella/Chart.lock": { dependencies: [{ name: "db", version: "1.0.0", repository: url }] },
    "releases/a.yaml": [
      fluxSource("HelmRepository", "charts", { url }),
      helmRelease("release", { chart: "db", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "charts" } }),
    ],
  });
  for (const options of [{ repos: [`${url}=${served}`] }, { offline: false }, { offline: false }, {}]) {
    const { source, umbrella, release } = await render(cwd, options);
    expect([source, umbrella, release].map(namesIn)).toEqual([
      ["source-db"],
      ["umbrella-db", "umbrella-umbrella"],
      ["release-db"],
    ]);
    expect(valuesIn(source)).toEqual({ level: "git" });
  }
  expect(toolRuns().filter((each) => each === "helm pull")).toHaveLength(1);
});

test("every spelling of a repository's URL means the same one", () => {
  const spellings = [
    "https://github.com/Acme/deploy.git",
    "https://token@github.com:443/acme/deploy/",
    "git@github.com:acme/deploy.git",
    "git@github.com/acme/deploy",
    "ssh://git@github.com:22/acme/deploy",
  ];
  expect(new Set(spellings.map(repositoryKey))).toEqual(new Set(["github.com/acme/deploy"]));
  expect(repositoryKey("file:///srv/Deploy.git")).toBe(repositoryKey("/srv/Deploy"));
  expect(repositoryKey("http://localhost:1/a")).not.toBe(repositoryKey("http://localhost:2/a"));
});

test.each([
  ["github.com/a/b/c/d?ref=v1", { url: "https://github.com/a/b", path: "c/d", revision: "v1" }],
  ["https://gitlab.com/a/b/c//d?version=v1", { url: "https://gitlab.com/a/b/c", path: "d", revision: "v1" }],
  ["git@host.com:a/b.git/c", { url: "git@host.com:a/b.git", path: "c", revision: "" }],
  ["https://host.com/a/b/releases/install.yaml", undefined],
  ["../base", undefined],
])("the remote base %s", (resource, expected) => {
  expect(parseRemoteBase(resource)).toEqual(expected);
});

test("gitops render prints each app's objects, masks secrets, and fails only if a controller would", async () => {
  const cwd = repositoryWith({
    "apps.yaml": [
      application("web", { path: "web" }),
      application("plugin", { plugin: {} }),
      application("lost", { path: "lost" }),
    ],
    "web/a.yaml": object("v1", "Secret", "login", { stringData: { password: "hunter2" } }),
  });
  const all = await leadline(["gitops", "render", "--offline"], { cwd: join(cwd, "web") });
  expect(all.stdout).toContain("# Source: web/a.yaml:1\n# App: Application argocd/web\n");
  expect(all.stdout).toContain("password: (secret)");
  expect(all.stderr).toMatch(/plugin-not-run.*source-not-found/s);
  expect(all.status).toBe(1);

  const some = await leadline(["gitops", "render", "--offline", "--json", "--app", "web", "--app", "pl*"], { cwd });
  expect(JSON.parse(some.stdout)).toMatchObject({
    formatVersion: 1,
    apps: [
      { name: "web", outcome: "rendered", objects: [{ kind: "Secret" }] },
      { name: "plugin", outcome: "unknown" },
    ],
  });
  expect(some.status).toBe(0);
});

test("a Secret's value is masked in the parent that passes it on too", async () => {
  const password = "correct-Horse-42";
  const apps = await render({
    "root.yaml": application("root", { path: "apps" }),
    "apps/db.yaml": application("db", { path: "db", helm: { valuesObject: { password } } }),
    ...chart("db"),
    "db/templates/secret.yaml": object("v1", "Secret", "db", { stringData: { password: "{{ .Values.password }}" } }),
  });
  expect(Object.values(apps).map(verdict)).toEqual(["rendered", "rendered"]);
  expect(JSON.stringify(apps)).not.toContain(password);
});
