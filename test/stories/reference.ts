import type { Deployer } from "./judge.ts";

const APPLY = 'kubectl apply --server-side --force-conflicts --field-manager reference -f "$FILE"';

/** kubectl, told by each story how to get there. It proves that a story can be met, whatever Leadline does. */
export const reference: Deployer = {
  plan: async (_, { refused }) => (refused ? { ok: false, problems: refused.join(" ") } : { ok: true }),
  async apply(world, step) {
    const { status, stdout, stderr } = await world.bash(step.reference ?? (step.refused ? "false" : APPLY));
    if (status === 127) throw new Error(`the reference is mistyped: ${stderr}`);
    return { ok: status === 0, said: stderr + stdout };
  },
};
