import { delimiter, dirname } from "node:path";
import { CLI, type Lab, leadline, rivals, startLab } from "./lab.ts";
import { type Command, medianOf, printHead, printRow, shown, verdict } from "./measure.ts";
import { workload } from "./workload.ts";

const [OBJECTS, STACKS, CHARTS] = [1000, 50, 20];

/** Many stacks against one, and many charts against Helm and kubectl. No controllers run. */
export async function project({ runs, rivalRuns, rows }: { runs: number; rivalRuns: number; rows: RegExp }) {
  const lab = await startLab(false);
  try {
    printHead("Projects", "Case", "The project", "Against", "Target");
    if (rows.test("stacks")) await manyStacks(lab, runs);
    if (rows.test("charts")) await manyCharts(lab, runs, rivalRuns);
  } finally {
    await lab.stop();
  }
}

/** Writes a project whose stacks each have a namespace, and all depend on the first. It gives a way to run it. */
async function writeProject(lab: Lab, name: string, sources: string[]) {
  const namespaces = await Promise.all(sources.map(() => lab.namespace()));
  const stacks = sources.map((source, index) => [
    `stack-${index}`,
    { namespace: namespaces[index], sources: [source], dependsOn: index > 0 ? ["stack-0"] : [] },
  ]);
  const file = lab.file(`${name}/leadline.yaml`, JSON.stringify({ stacks: Object.fromEntries(stacks) }));
  const command = (...args: string[]): Command => ({ argv: [process.execPath, CLI, ...args, "--project", file] });
  await lab.measure(lab.near, command("apply", "--yes", "--no-wait"));
  return { namespaces, plan: command("plan", "--detailed-exitcode") };
}

async function manyStacks(lab: Lab, runs: number): Promise<void> {
  const [file, namespace] = [lab.file("one.yaml", workload(OBJECTS)), await lab.namespace()];
  await lab.measure(lab.near, leadline("apply", file, namespace));
  const parts = Array.from({ length: STACKS }, (_, index) =>
    lab.file(`stacks/${index}.yaml`, workload(OBJECTS / STACKS)),
  );
  const { plan } = await writeProject(lab, "stacks", parts);

  for (const [where, kubeconfig] of [
    ["on loopback", lab.near],
    ["at 30 ms", lab.far],
  ] as const) {
    const one = await medianOf(runs, () => lab.measure(kubeconfig, leadline("plan", file, namespace)));
    const many = await medianOf(runs, () => lab.measure(kubeconfig, plan));
    const ratio = many.seconds / one.seconds;
    printRow(
      `Idle plan of 1,000 objects in ${STACKS} stacks, ${where}`,
      `${shown(many)}: ${ratio.toFixed(2)} times as long`,
      `One stack: ${shown(one)}`,
      `2 times, ${verdict(ratio <= 2)}`,
    );
  }
}

async function manyCharts(lab: Lab, runs: number, rivalRuns: number): Promise<void> {
  const { helm, kubectl } = await rivals(lab.version);
  process.env.PATH = [dirname(helm), process.env.PATH].join(delimiter);
  const template = workload(8).replaceAll("replicas: 2", "replicas: {{ .Values.replicas }}");
  const charts = Array.from({ length: CHARTS }, (_, index) => {
    lab.file(`charts/${index}/values.yaml`, "replicas: 2\n");
    lab.file(`charts/${index}/templates/all.yaml`, template);
    return dirname(lab.file(`charts/${index}/Chart.yaml`, `apiVersion: v2\nname: chart-${index}\nversion: 1.0.0\n`));
  });
  const { plan } = await writeProject(lab, "charts", charts);

  const ours = await medianOf(runs, () => lab.measure(lab.near, plan));

  for (const mode of ["", " --server-side"]) {
    // kubectl gets copies of its own, so that it finds no difference either.
    const namespaces = await Promise.all(charts.map(() => lab.namespace()));
    const piped = (verb: string): Command[] => {
      const script = `"$0" template app "$2" -n "$3" | "$1" ${verb}${mode} -n "$3" -f -`;
      return charts.map((chart, index) => ({
        argv: ["sh", "-c", script, helm, kubectl, chart, namespaces[index] ?? ""],
      }));
    };
    await lab.measure(lab.near, ...piped("apply"));
    const theirs = await medianOf(rivalRuns, () => lab.measure(lab.near, ...piped("diff")));
    const ratio = theirs.seconds / ours.seconds;
    printRow(
      `Idle plan of ${CHARTS} charts of 8 objects`,
      `${shown(ours)}: ${ratio.toFixed(1)} times as fast`,
      `\`helm template\` into \`kubectl diff${mode}\`: ${theirs.seconds.toFixed(1)} s, ${theirs.requests} requests`,
      `2 times, ${verdict(ratio >= 2)}`,
    );
  }
}
