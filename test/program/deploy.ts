import { type ApplyOptions, apply, destroy, plan, type StackScope, stack } from "../../src/index.ts";
import type { Plan } from "../../src/plan/plan.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { freshPlace, live } from "./server.ts";

type Body = (s: StackScope) => unknown;
type Options = Omit<ApplyOptions, "sources">;

/** The stack `test` in a namespace of its own, deployed through the library. */
export async function freshStack(kubeconfig = sharedKubeconfig()) {
  const target = await freshPlace(kubeconfig);
  return {
    ...target,
    plan: (body: Body, options?: Options) => plan({ ...target, sources: [stack("test", body)], ...options }),
    apply: (body: Body, options?: Options) =>
      apply({ ...target, sources: [stack("test", body)], wait: false, ...options }),
    destroy: (options?: Options) => destroy({ ...target, stack: "test", ...options }),
    live: (name: string) => live(name, target),
  };
}

/** What a plan would do, as `{ "ConfigMap app": "update" }`, without what is unchanged. It must not be refused. */
export function pending({ changes, problems }: Plan): Record<string, string> {
  if (problems.length > 0) throw new Error(`The plan is refused: ${JSON.stringify(problems)}`);
  const nameOf = ({ kind, name, cluster }: Plan["changes"][number]) =>
    `${kind} ${name}${cluster ? ` in ${cluster}` : ""}`;
  return Object.fromEntries(
    changes.filter(({ action }) => action !== "unchanged").map((change) => [nameOf(change), change.action]),
  );
}

/** Why a plan is refused, whether it is returned with problems or cannot be made at all. */
export async function refusal(attempt: Promise<unknown>): Promise<string> {
  const { problems = [] } = ((await attempt.catch((error: unknown) => error)) ?? {}) as Partial<Plan>;
  if (problems.length === 0) throw new Error(`It was not refused: ${JSON.stringify(await attempt)}`);
  return problems.map(({ code, message }) => `${code}: ${message}`).join("\n");
}
