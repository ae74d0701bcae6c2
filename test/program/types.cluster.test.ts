import { expect, test } from "vitest";
import { leadline } from "../support/cli.ts";
import { freshNamespace, kubectl, limitedKubeconfig } from "../support/cluster.ts";
import { eventually } from "../support/run.ts";
import { CRDS, ERRORS, PROGRAM } from "./custom-kinds.ts";
import { compile, project } from "./support.ts";

test("a user with no rights gets the same types from the cluster as from the definition's file", async () => {
  await kubectl(["apply", "-f", CRDS]);
  const kubeconfig = await limitedKubeconfig({ namespace: await freshNamespace("types") });
  const cwd = project({ "stack.ts": PROGRAM });
  await eventually("the schemas to be published", async () => {
    const { stdout } = await leadline(["types", "--group", "9-lives.example.com"], { cwd, kubeconfig });
    return stdout.includes("for 2 kinds");
  });
  expect(await compile(cwd)).toEqual(ERRORS);
});
