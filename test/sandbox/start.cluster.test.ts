import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withCluster } from "../../src/operations/connection.ts";
import { kubectl, privateSandbox, sharedKubeconfig, sharedSandbox } from "../support/cluster.ts";
import { eventually, scratchFolder } from "../support/run.ts";
import { folderOfPrograms, PROGRAMS, processesIn } from "./helpers.ts";

const real = Object.fromEntries(PROGRAMS.map((name) => [name, { link: join(sharedSandbox().tools, name) }]));
const gone = (folder: string) => eventually("the clean-up", () => !existsSync(folder) && !processesIn(folder).length);

test("it survives a taken port, keeps its files private, logs requests, and leaves nothing", async () => {
  const squatter = createServer((socket) => socket.destroy());
  await once(squatter.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void squatter.close());
  const { port } = squatter.address() as AddressInfo;

  const sandbox = await privateSandbox({ port, controllers: false, audit: true });
  onTestFinished(() => sandbox.stop());
  const { folder, kubeconfig } = sandbox;
  expect(sandbox.server).not.toContain(`:${port}`);
  expect(statSync(folder).mode & 0o077).toBe(0);
  expect(statSync(kubeconfig).mode & 0o077).toBe(0);
  expect(readFileSync(kubeconfig, "utf8")).not.toContain(
    /token: .*/.exec(readFileSync(sharedKubeconfig(), "utf8"))?.[0],
  );
  await kubectl(["create", "configmap", "audited"], { kubeconfig });
  await eventually("the audit log", () => readFileSync(join(folder, "audit.log"), "utf8").includes('"audited"'));
  expect(processesIn(folder)).not.toEqual([]);

  await sandbox.stop();
  expect(existsSync(folder)).toBe(false);
  await gone(folder);
});

test("a program that fails is quoted, and the others are stopped", async () => {
  const failing = `[ "$1" = --version ] && echo v${sharedSandbox().version} && exit; echo "out of luck"; exit 3`;
  const folder = join(scratchFolder(), "sandbox");
  const tools = folderOfPrograms({ ...real, "kube-apiserver": failing });
  await expect(privateSandbox({ folder, tools })).rejects.toThrow(
    "kube-apiserver stopped. It last said:\n  out of luck",
  );
  await gone(folder);
});

test("a start that is aborted leaves nothing", async () => {
  const folder = join(scratchFolder(), "sandbox");
  const aborting = new AbortController();
  const starting = privateSandbox({ folder, signal: aborting.signal });
  await eventually("the API server", () => existsSync(join(folder, "kube-apiserver.log")));
  aborting.abort(new Error("enough"));
  await expect(starting).rejects.toThrow("enough");
  await gone(folder);
});

test.each(["SIGINT", "SIGKILL"] as const)("nothing outlives an owner that gets %s", async (signal) => {
  const folder = join(scratchFolder(), "sandbox");
  const script = `import { createJiti } from "jiti";
    const { startSandbox } = await createJiti(process.cwd() + "/").import("./src/sandbox/start.ts");
    await startSandbox({ folder: process.argv[1] });`;
  const owner = spawn(process.execPath, ["--input-type=module", "-e", script, folder], { stdio: "inherit" });
  onTestFinished(() => void owner.kill("SIGKILL"));
  await eventually("the API server", () => existsSync(join(folder, "kube-apiserver.log")));
  expect(processesIn(folder)).not.toEqual([]);
  owner.kill(signal);
  await gone(folder);
});

test("a folder that holds anything is refused and left as it is", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "thesis.txt"), "");
  await expect(privateSandbox({ folder })).rejects.toThrow("it is not empty");
  expect(readdirSync(folder)).toEqual(["thesis.txt"]);
});

test("a throwaway sandbox ends with its use, even one that fails", async () => {
  let used = "";
  const using = withCluster({ sandbox: true }, async (cluster, { kubeconfig = "" }) => {
    used = join(kubeconfig, "..");
    throw new Error(await cluster.version());
  });
  await expect(using).rejects.toThrow(sharedSandbox().version);
  expect(used).toContain("leadline-sandbox-");
  await gone(used);
});

test.each([{ kubeconfig: "production" }, { context: "production" }])("--sandbox is refused with %j", async (other) => {
  await expect(withCluster({ sandbox: true, ...other }, async () => {})).rejects.toThrow(
    `--sandbox and --${Object.keys(other)[0]} each name a cluster`,
  );
});
