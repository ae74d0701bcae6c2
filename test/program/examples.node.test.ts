import { join } from "node:path";
import { expect, test } from "vitest";
import { dig } from "../../src/object/json.ts";
import type { Plan } from "../../src/plan/plan.ts";
import { leadline } from "../support/cli.ts";
import { freshStack, pending } from "./deploy.ts";
import { project, ROOT } from "./support.ts";

async function inProject(cwd: string) {
  const { kubeconfig, namespace, live } = await freshStack();
  const run = async (...args: string[]): Promise<string> => {
    const result = await leadline([...args, "--namespace", namespace], { cwd, kubeconfig });
    expect(result).toMatchObject({ status: 0 });
    return result.stdout;
  };
  const plan = async (...args: string[]) => pending(JSON.parse(await run("plan", "--json", ...args)) as Plan);
  const address = async (service: string) => dig(await live(`service/${service}`), "spec.clusterIP") as string;
  return { run, plan, live, address };
}

test("the web app deploys, and plans what its README says for production", async () => {
  const { run, plan, live, address } = await inProject(join(ROOT, "examples", "web-app"));
  await run("apply", "--yes");
  expect(dig(await live("configmap/web"), "data.PODINFO_CACHE_SERVER")).toBe(`tcp://${await address("cache")}:6379`);
  expect(await run("output")).toContain(`http://${await address("web")}`);
  expect(await plan()).toEqual({});
  expect(await plan("--env", "production")).toEqual({
    "Deployment cache": "update",
    "Deployment web": "update",
    "PodDisruptionBudget web": "create",
  });
});

test("a new project deploys with nothing installed", async () => {
  const cwd = project({});
  await leadline(["init", "--stack", "shop"], { cwd });
  const { run, plan, address } = await inProject(cwd);
  await run("apply", "--yes");
  expect(await plan()).toEqual({});
  expect(await run("output")).toContain(`http://${await address("shop")}`);
  await run("destroy", "--yes");
  expect(await plan()).toEqual({ "Deployment shop": "create", "Service shop": "create" });
});
