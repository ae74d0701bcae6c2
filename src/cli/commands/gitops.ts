import type { Command } from "commander";
import { defineDiff } from "./gitops/diff.ts";
import { defineRender } from "./gitops/render.ts";
import { defineSnapshot } from "./gitops/snapshot.ts";

const SUMMARY = "say what Argo CD or Flux will do with a pull request";
const ABOUT =
  "A root is a file or a folder with the top Applications, ApplicationSets or Flux Kustomizations. Without one, they are looked for. Only snapshot reads a kubeconfig.";

const EXAMPLES = `
Examples:
  leadline gitops diff origin/main
  leadline gitops diff origin/main clusters/production --format markdown
  leadline gitops render --app web
  leadline gitops render --offline --repo https://github.com/acme/charts=../charts`;

export function define(program: Command): void {
  const gitops = program
    .command("gitops")
    .summary(SUMMARY)
    .description(`${SUMMARY}\n\n${ABOUT}`)
    .addHelpText("after", EXAMPLES);
  defineDiff(gitops);
  defineRender(gitops);
  defineSnapshot(gitops);
}
