import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { findTools } from "../../src/sandbox/tools/find.ts";
import { releaseFor } from "../../src/sandbox/tools/versions.ts";
import { scratchFolder } from "../support/run.ts";
import { folderOfPrograms, standIns } from "./helpers.ts";

let cache: string;
beforeEach(() => {
  cache = process.env.LEADLINE_CACHE = scratchFolder();
});

/** An installer that notes each call, and copies programs to the prefix. */
function installer(then = ""): { PATH: string; calls(): string[] } {
  const log = join(scratchFolder(), "calls");
  const script = `PATH=/usr/bin:/bin; echo "$*" >>${log}; mkdir -p "$5"; sleep 0.3; cp -R ${standIns("0.0.0")} "$5/bin"; ${then}`;
  return { PATH: folderOfPrograms({ conda: script }), calls: () => readFileSync(log, "utf8").trim().split("\n") };
}

test.each([
  [undefined, "1.34.3"],
  ["1.29", "1.29.4"],
  ["v1.32.2", "1.32.2"],
])("version %s is release %s", (asked, release) => {
  expect(releaseFor(asked)).toBe(release);
});

test.each(["1.28", "1.3", "latest", "", "1.30.1/../x"])("version %j is refused", (asked) => {
  expect(() => releaseFor(asked)).toThrow("Choose from 1.29 to 1.34");
});

test("a named folder comes before the variable, and that before PATH", async () => {
  const env = { LEADLINE_SANDBOX_TOOLS: join(standIns("1.31.0"), ".."), PATH: standIns("1.32.0") };
  expect((await findTools({ tools: standIns("1.30.0") }, env)).version).toBe("1.30.0");
  expect((await findTools({}, env)).version).toBe("1.31.0");
  expect((await findTools({}, { PATH: env.PATH })).version).toBe("1.32.0");
});

test("a named folder that will not do is refused, with the cause", async () => {
  const partial = folderOfPrograms({ etcd: "", "kube-apiserver": "" });
  await expect(findTools({ tools: partial })).rejects.toThrow("programs: kube-controller-manager, kube-scheduler.");
  await expect(findTools({ tools: standIns("1.30.0"), version: "1.31" })).rejects.toThrow("1.30.0, not 1.31");
  await expect(findTools({ tools: standIns("1.9.0") })).rejects.toThrow("1.9.0, not 1.29 or later");
  await expect(findTools({ tools: standIns("") })).rejects.toThrow("kube-apiserver does not work");
});

test("programs on PATH of another version are passed over", async () => {
  const PATH = `${standIns("1.30.0")}:${installer().PATH}`;
  expect((await findTools({ version: "1.31" }, { PATH })).paths.etcd).toBe(
    join(cache, "tools/kubernetes-1.31.4/bin/etcd"),
  );
});

test("starts at the same time install once, from conda-forge alone", async () => {
  const conda = installer();
  const found = await Promise.all([1, 2, 3].map(() => findTools({}, { PATH: conda.PATH })));
  expect(found.map(({ paths }) => existsSync(paths.etcd))).toEqual([true, true, true]);
  expect(conda.calls()).toEqual([
    expect.stringContaining("--override-channels -c conda-forge kubernetes-server=1.34.3"),
  ]);
});

test("a failed install says why and leaves nothing", async () => {
  const { PATH } = installer("echo no space left >&2; exit 1");
  await expect(findTools({}, { PATH })).rejects.toThrow(/conda could not install.*\n +no space left/);
  expect(readdirSync(join(cache, "tools"))).toEqual([]);
});

test("an install that was killed is done again", async () => {
  const folder = join(cache, "tools", "kubernetes-1.34.3");
  mkdirSync(join(folder, "bin"), { recursive: true });
  mkdirSync(`${folder}.lock`);
  utimesSync(`${folder}.lock`, 0, 0);
  expect(existsSync((await findTools({}, { PATH: installer().PATH })).paths.etcd)).toBe(true);
});
