import { afterEach, expect, test, vi } from "vitest";
import { loadSources } from "../../src/source/load.ts";
import { freshNamespace, kubectl, sharedSandbox } from "../support/cluster.ts";
import { dataOf, FIXTURES, HELMS, namesOf, onlyOnPath } from "./support.ts";

afterEach(() => void vi.unstubAllEnvs());

test.each(HELMS)(
  "%s sees the real cluster, and refuses neither others' objects nor kinds yet to come",
  async (spec) => {
    const namespace = await freshNamespace("chart");
    await kubectl(["create", "configmap", "settings", "--from-literal=mark=live"], { namespace });
    const { kubeconfig } = sharedSandbox();
    const version: string = JSON.parse(await kubectl(["get", "--raw", "/version"])).gitVersion;
    const apiVersions = (await kubectl(["api-versions"])).trim().split("\n");
    await onlyOnPath("helm", spec);

    vi.stubEnv("KUBECONFIG", kubeconfig);
    const offline = await loadSources(["shop"], { cwd: FIXTURES, namespace, release: "web" });
    expect(dataOf(offline, "settings")).toMatchObject({ found: "nothing", retired: "true" });

    // Helm's own settings must not send it elsewhere.
    vi.stubEnv("HELM_KUBECONTEXT", "another");
    for (const isUpgrade of [false, true]) {
      const cluster = async () => ({ kubeconfig, version, apiVersions, isUpgrade });
      const objects = await loadSources(["shop"], { cwd: FIXTURES, namespace, release: "web", cluster });
      expect(dataOf(objects, "settings")).toMatchObject({
        found: "live",
        retired: "false",
        upgrade: String(isUpgrade),
        version: expect.stringContaining(version.replace(/[-+].*/, "")),
      });
      expect(namesOf(objects)).toEqual(expect.arrayContaining(["widgets.charts.example.com", "always", "once-served"]));
    }
    expect(await kubectl(["get", "secrets,services,jobs", "-o", "name"], { namespace })).toBe("");
    expect(await kubectl(["get", "crd", "-o", "name"])).not.toContain("charts.example.com");
  },
);
