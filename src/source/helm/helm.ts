/** Calls to the user's `helm`, and what its failures mean. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { LeadlineError } from "../../object/problem.ts";
import type { ChartCluster } from "../options.ts";
import { type Outcome, runTool } from "../tool.ts";

export interface Helm {
  /** The chart as the user spelled it. */
  chart: string;
  cwd: string;
  scratch: string;
  signal?: AbortSignal;
}

/** Without `cluster`, Helm is given an empty kubeconfig, so that it cannot reach one. */
export function tryHelm({ cwd, scratch, signal }: Helm, args: string[], cluster?: ChartCluster): Promise<Outcome> {
  // These would send Helm to another cluster than Leadline's, or have it print values.
  const inherited = Object.entries(process.env).filter(([name]) => !/^HELM_(?:KUBE|NAMESPACE$|DEBUG$)/i.test(name));
  const env = Object.fromEntries(inherited);
  if (!cluster) {
    env.KUBECONFIG = join(scratch, "empty-kubeconfig");
    writeFileSync(env.KUBECONFIG, "", { mode: 0o600 });
  }
  const target = [
    ...(cluster?.kubeconfig ? [`--kubeconfig=${cluster.kubeconfig}`] : []),
    ...(cluster?.context ? [`--kube-context=${cluster.context}`] : []),
  ];
  return runTool("helm", [...target, ...args], { cwd, env, signal });
}

/** What Helm printed, or its failure as an error. `tidy` rewrites Helm's words. */
export function outputOf({ chart }: Helm, outcome: Outcome, doing: string, tidy = (text: string) => text): string {
  if (outcome.type === "done") return outcome.stdout;
  if (outcome.type === "missing") {
    const message =
      "This is a Helm chart, and there is no helm on the PATH to render it. Install Helm 3.13 or later: https://helm.sh/docs/intro/install/";
    throw new LeadlineError({ code: "helm-missing", message, source: chart });
  }
  const reason = tidy(outcome.reason.replace(/\s*Use --debug flag.*/, ""));
  const advice = lacksDependencies(reason) ? `\nRun: helm dependency build ${chart}` : "";
  throw new LeadlineError({
    code: "helm-failed",
    message: `Helm could not ${doing}: ${reason}${advice}`,
    source: chart,
  });
}

export function lacksDependencies(message: string): boolean {
  return message.includes("missing in charts/");
}

/** The flags that give templates the cluster's own capabilities and a working `lookup`. */
export async function serverFlags(helm: Helm): Promise<string[]> {
  const version = outputOf(helm, await tryHelm(helm, ["version", "--short"]), "tell its version");
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(version)?.slice(1).map(Number) ?? [];
  if (major >= 4) return ["--dry-run=server"];
  if (major === 3 && minor >= 13) return ["--dry-run=server", "--validate"];
  const message = `Helm ${major}.${minor} cannot look objects up while it renders, so a chart might make its passwords anew. Install Helm 3.13 or later.`;
  throw new LeadlineError({ code: "helm-too-old", message, source: helm.chart });
}
