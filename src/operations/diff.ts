import type { Declaration } from "../object/declaration.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import type { Plan } from "../plan/plan.ts";
import { withScratch } from "../source/tool.ts";
import { type ClusterOptions, withCluster } from "./connection.ts";
import { declareFor } from "./declaration.ts";
import { type OldSide, oldSide } from "./diff/old-side.ts";
import { rehearse } from "./diff/rehearse.ts";
import type { SourceChoices, StackOptions } from "./options.ts";
import type { Session } from "./session.ts";
import { settingOf, stackNameOf } from "./setting.ts";

export interface DiffOptions
  extends Omit<StackOptions, "kubeconfig" | "context" | "sandbox">,
    SourceChoices,
    Pick<ClusterOptions, "throwaway"> {
  /** A source, a git revision of `sources`, or `REVISION:PATH`. */
  old: string;
}

/** The plan from `old` to `sources`, rehearsed in a throwaway sandbox. It reaches no other cluster. */
export function diff(options: DiffOptions): Promise<Plan> {
  return withScratch(async (scratch) => {
    const { signal, onRequest } = options;
    const setting = await settingOf({ sources: [], ...options });
    const { project, program } = setting;
    if (setting.sources.length === 0 && !program) {
      const message = "There is nothing to compare with. Give NEW after OLD, or list the sources in leadline.yaml.";
      throw new LeadlineError({ code: "no-sources", message });
    }
    const name = stackNameOf({ stack: options.stack ?? project?.stack ?? program?.name ?? "rehearsal" }, setting);
    const old = await oldSide(options, setting, scratch);

    // With no controllers nothing moves by itself, so the same sources always give the same plan.
    const throwaway = { ...options.throwaway, controllers: false, node: false };
    const namespace = options.namespace ?? project?.namespace;
    return withCluster({ sandbox: "throwaway", throwaway, namespace, signal, onRequest }, async (cluster, access) => {
      const session: Session = {
        ...setting,
        cluster,
        access,
        stack: { namespace: cluster.namespace, name },
        open: () => Promise.reject(new Error("A rehearsal reaches no other cluster.")),
        connection: new AbortController(),
        shield() {},
      };
      const before = await declareOld(session, old, options);
      const plan = await rehearse(session, before, () =>
        declareFor(session, options, async () => before.objects.length > 0),
      );
      const message = `${options.old} declares none of this, so everything is new.`;
      if (before.objects.length === 0) plan.warnings.push({ code: "nothing-before", message });
      return { ...plan, cluster: { ...plan.cluster, context: "rehearsal", server: "", identity: "" } };
    });
  });
}

async function declareOld(session: Session, old: OldSide | undefined, options: DiffOptions): Promise<Declaration> {
  if (!old) return { objects: [] };
  const { setting, helm } = old;
  try {
    const { env, signal } = options;
    return await declareFor({ ...session, program: undefined, ...setting }, { helm, env, signal }, async () => false);
  } catch (error) {
    const problems = problemsOf(error);
    if (problems.every(({ code }) => code === "no-objects" || code === "no-sources")) return { objects: [] };
    // Plain manifests may have become a chart, which the Helm options are then for.
    if (helm && problems[0]?.code === "not-a-chart") return declareOld(session, { setting }, options);
    throw new LeadlineError(problems.map((one) => ({ ...one, message: `In ${options.old}: ${one.message}` })));
  }
}
