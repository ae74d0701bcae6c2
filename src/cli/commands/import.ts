import { type Command, Option } from "commander";
import { LeadlineError } from "../../object/problem.ts";
import type { ImportOptions } from "../../operations/import.ts";
import { addClusterFlags, type ClusterFlags, collect, stackOptions } from "../flags.ts";

interface Flags extends ClusterFlags {
  helm?: string;
  helmfile?: string | true;
  env?: string[];
  selector?: string;
  namespace?: string;
  stack?: string;
  out: string;
  offline?: boolean;
  provider?: string[];
  allowSecretNames?: boolean;
  json?: boolean;
}

const EXAMPLES = `
Examples:
  terraform state pull | leadline import - --out k8s
  pulumi stack export | leadline import - --out stack.ts
  leadline import --helm shop -n shop --out k8s
  leadline import --helmfile helmfile.yaml
  leadline import -n shop -l app=web --out k8s`;

export function define(program: Command): void {
  const command = program
    .command("import")
    .description("write manifests for what Terraform, Pulumi, Helm or kubectl deployed")
    .argument("[file]", "a Terraform state or a Pulumi stack export, or - for standard input")
    .option("--helm <release>", "import a Helm release")
    .addOption(
      new Option("--helmfile [path]", "write a project file from a helmfile").conflicts([
        "helm",
        "selector",
        "namespace",
        "stack",
        "provider",
      ]),
    )
    .option("--env <name>", "import only this environment of the helmfile; repeatable", collect)
    .option("-l, --selector <labels>", "import the namespace's objects that have these labels")
    .option("-n, --namespace <name>", "the namespace to import, or the release's; also the stack's")
    .option("-o, --out <path>", "a folder for manifests, one .yaml file, or a .ts program", "k8s")
    .option("--stack <name>", "the new stack's name")
    .addOption(
      new Option("--offline", "use only what the file holds, and no cluster").conflicts([
        "helm",
        "selector",
        "sandbox",
      ]),
    )
    .option("--provider <name>", "a provider that leads to this cluster, where the state cannot tell", collect)
    .option("--allow-secret-names", "write an object's name even if it holds a value that is marked as secret")
    .option("--json", "print the result as JSON");
  addClusterFlags(command).addHelpText("after", EXAMPLES).action(run);
}

async function run(file: string | undefined, { env, ...flags }: Flags, command: Command): Promise<void> {
  if (flags.helmfile && file === undefined) {
    const out = command.getOptionValueSource("out") === "default" ? "leadline.yaml" : flags.out;
    return runHelmfile({ ...flags, env, out });
  }
  if (env) throw new LeadlineError({ code: "usage", message: "--env chooses an environment of a --helmfile." });
  const from = sourceOf(file, flags);
  const [{ importObjects }, { renderImport }, { styleFor }] = await Promise.all([
    import("../../operations/import.ts"),
    import("../../report/import.ts"),
    import("../../report/style.ts"),
  ]);
  const { out, offline, provider: providers, allowSecretNames, json = false } = flags;
  const throwaway = { node: false, onProgress: console.error };
  const result = await importObjects({
    ...stackOptions(flags),
    from,
    throwaway,
    out,
    offline,
    providers,
    allowSecretNames,
  });
  process.stdout.write(renderImport(result, { json, ...styleFor(process.stdout) }));
}

async function runHelmfile({ helmfile, env, out, json = false }: Flags): Promise<void> {
  if (!/\.ya?ml$/.test(out))
    throw new LeadlineError({
      code: "usage",
      message: "With --helmfile, --out names the project file, such as leadline.yaml.",
    });
  const [{ importHelmfile }, { renderHelmfileImport }, { styleFor }] = await Promise.all([
    import("../../migrate/helmfile/import.ts"),
    import("../../report/import.ts"),
    import("../../report/style.ts"),
  ]);
  const options = { cwd: process.cwd(), helmfile: helmfile === true ? undefined : helmfile, environments: env, out };
  process.stdout.write(renderHelmfileImport(await importHelmfile(options), { json, ...styleFor(process.stdout) }));
}

function sourceOf(
  file: string | undefined,
  { helm, helmfile, selector, namespace, offline }: Flags,
): ImportOptions["from"] {
  const given = [file, helm, helmfile, selector].filter((source) => source !== undefined).length;
  if (given === 1 && file !== undefined) return { file };
  if (given === 1 && helm !== undefined) return { release: helm };
  if (!offline && (given === 1 || (given === 0 && namespace !== undefined))) return { selector };
  const message =
    "Name one thing to import: a state file, --helm RELEASE, --helmfile, or -n NAMESPACE with an optional --selector.";
  throw new LeadlineError({ code: "usage", message });
}
