/** Calls to the user's `helm`, and what its failures mean. */
import { writeFileSync } from "node:fs";
import { availableParallelism, devNull } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { createMemo } from "../../cluster/memo.ts";
import { quoteCommand, shellsOn } from "../../io/printed-command.ts";
import { LeadlineError } from "../../object/problem.ts";
import { type Outcome, runTool } from "../tool.ts";

/** The stacks of a project render side by side, and each run takes a processor and some 50 MB. */
const atOnce = pLimit(availableParallelism() + 2);

export interface Helm {
  /** The chart as the user spelled it. */
  chart: string;
  cwd: string;
  scratch: string;
  signal?: AbortSignal;
}

/** Helm gets a kubeconfig that names `server` or nothing, so it can reach no other cluster. */
export function tryHelm({ cwd, scratch, signal }: Helm, args: string[], server?: string): Promise<Outcome> {
  // These would send Helm elsewhere, or have it print values.
  const inherited = Object.entries(process.env).filter(([name]) => !/^HELM_(?:KUBE|NAMESPACE$|DEBUG$)/i.test(name));
  const kubeconfig = join(scratch, "kubeconfig");
  const content = server && {
    "current-context": "render",
    contexts: [{ name: "render", context: { cluster: "render" } }],
    clusters: [{ name: "render", cluster: { server } }],
  };
  writeFileSync(kubeconfig, content ? JSON.stringify(content) : "", { mode: 0o600 });
  // A cache of one render's discovery would cost a file for each API group, and never be read.
  // Helm ends within moments, and by default spends a sixth of them collecting garbage.
  const env = { GOGC: "300", ...Object.fromEntries(inherited), KUBECONFIG: kubeconfig, KUBECACHEDIR: devNull };
  return atOnce(() => runTool("helm", args, { cwd, env, signal }));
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
  const advice = lacksDependencies(reason)
    ? `\nRun: ${quoteCommand(["helm", "dependency", "build", chart], shellsOn()[0])}`
    : "";
  throw new LeadlineError({
    code: "helm-failed",
    message: `Helm could not ${doing}: ${reason}${advice}`,
    source: chart,
  });
}

export function lacksDependencies(message: string): boolean {
  return message.includes("missing in charts/");
}

/** What `helm version` printed, by the PATH that it was found on. */
const versions = createMemo<string>();

/** The flags that give templates the cluster's own capabilities and a working `lookup`. */
export async function serverFlags(helm: Helm): Promise<string[]> {
  const version = await versions(process.env.PATH ?? "", async () =>
    outputOf(helm, await tryHelm(helm, ["version", "--short"]), "tell its version"),
  );
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(version)?.slice(1).map(Number) ?? [];
  if (major >= 4) return ["--dry-run=server"];
  if (major === 3 && minor >= 13) return ["--dry-run=server", "--validate"];
  const message = `Helm ${major}.${minor} cannot look objects up while it renders, so a chart might make its passwords anew. Install Helm 3.13 or later.`;
  throw new LeadlineError({ code: "helm-too-old", message, source: helm.chart });
}
