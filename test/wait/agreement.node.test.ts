import { expect, test } from "vitest";
import { daemonSet, deployment, httpProbe, type Pods, statefulSet } from "../real-node/manifests.ts";
import { kubectl } from "../support/cluster.ts";
import { harness } from "./harness.ts";

const partition = { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } };

test.for([
  { name: "a Deployment", make: deployment, spec: { replicas: 3 } },
  { name: "a StatefulSet", make: statefulSet, spec: { replicas: 2 } },
  { name: "a partitioned StatefulSet", make: statefulSet, spec: partition },
  { name: "a DaemonSet", make: daemonSet, spec: {} },
])("when $name is ready, kubectl says that its rollout is complete", async ({ make, spec }) => {
  const t = await harness();
  for (const image of ["web:1", "web:2"]) {
    const pods: Pods = { spec, container: { image, readinessProbe: httpProbe("/") } };
    const written = await t.write(make(pods));
    await t.ready(written);
    const status = await kubectl(["rollout", "status", "--watch=false", `${written.kind}/web`], {
      namespace: t.namespace,
    });
    expect(status).toMatch(/successfully rolled out|roll out complete|rolling update complete/);
  }
  expect(t.messages().length).toBeGreaterThan(1);
});
