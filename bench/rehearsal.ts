import { dirname } from "node:path";
import pLimit from "p-limit";
import type { Manifest } from "../src/object/manifest.ts";
import { startSandbox } from "../src/sandbox/start.ts";
import { findTools } from "../src/sandbox/tools/find.ts";
import { type Lab, leadline, startLab } from "./lab.ts";
import { type Command, medianOf, printHead, printRow, shown, verdict } from "./measure.ts";
import { workload } from "./workload.ts";

const OTHERS = 20_000;

/** The upgrade from one release of an app to the next, or else of a generated stack. */
export async function rehearsal(runs: number, app?: { old: string; next: string; namespace?: string }): Promise<void> {
  const bare = await medianOf(runs, async () => {
    const started = performance.now();
    const sandbox = await startSandbox({ controllers: false });
    const seconds = (performance.now() - started) / 1000;
    await sandbox.stop();
    return { seconds, requests: 0, megabytes: 0 };
  });
  const env = { LEADLINE_SANDBOX_TOOLS: dirname((await findTools({})).paths.etcd) };

  const lab = await startLab(false);
  try {
    const namespace = app?.namespace ?? (await lab.namespace());
    const [old, next] = app
      ? [app.old, app.next]
      : [lab.file("old.yaml", workload(120)), lab.file("new.yaml", workload(120, 120))];
    await lab.measure(lab.near, leadline("apply", old, namespace));
    const planWith = (flag: string) => {
      const { argv, status } = leadline("plan", next, namespace, true);
      const command: Command = { argv: [...argv, "--allow", "downtime,data-loss", flag], status, env };
      return medianOf(runs, () => lab.measure(lab.near, command));
    };

    printHead("A rehearsed upgrade", "Case", "Measured", "Target");
    printRow("Bare start of etcd and the API server", `${bare.seconds.toFixed(2)} s`, "");
    const alone = await planWith("--rehearse");
    const times = alone.seconds / bare.seconds;
    printRow("`--rehearse`", `${shown(alone)}: ${times.toFixed(1)} times that`, `5 times, ${verdict(times <= 5)}`);
    const readOnly = await planWith("--read-only");
    printRow("`--read-only`", `${shown(readOnly)}: ${(readOnly.seconds / bare.seconds).toFixed(1)} times that`, "");

    await crowd(lab, namespace);
    const crowded = await planWith("--rehearse");
    const cost = crowded.seconds / alone.seconds;
    printRow(
      "`--rehearse` beside 20,000 others",
      `${shown(crowded)}: ${cost.toFixed(2)} times alone`,
      `1.5 times, ${verdict(cost <= 1.5)}`,
    );
    const memory = Math.max(alone.megabytes, readOnly.megabytes, crowded.megabytes);
    printRow("Leadline's own process", `${Math.round(memory)} MB`, `400 MB, ${verdict(memory < 400)}`);
  } finally {
    await lab.stop();
  }
}

/** Others' objects of kinds that most stacks have: half of them in the stack's own namespace. */
async function crowd(lab: Lab, own: string): Promise<void> {
  const namespaces = [own, await lab.namespace()];
  const kinds = [
    { kind: "ConfigMap", plural: "configmaps", data: { text: "x".repeat(500) } },
    { kind: "Secret", plural: "secrets", stringData: { text: "x".repeat(500) } },
    { kind: "ServiceAccount", plural: "serviceaccounts" },
    { kind: "Service", plural: "services", spec: { clusterIP: "None" } },
  ];
  const wanted = namespaces.flatMap((namespace) =>
    kinds.flatMap((kind) =>
      Array.from({ length: OTHERS / namespaces.length / kinds.length }, (_, index) => ({ ...kind, namespace, index })),
    ),
  );
  await pLimit(50).map(wanted, async ({ plural, namespace, index, ...rest }) => {
    const object: Manifest = { apiVersion: "v1", metadata: { name: `other-${index}`, namespace }, ...rest };
    const answer = await lab.cluster.create({ resource: { ...object, plural }, namespace }, object, {
      manager: "bench",
    });
    if (!answer.ok) throw new Error(answer.refusal.message);
  });
}
