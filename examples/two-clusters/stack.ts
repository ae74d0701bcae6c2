import { fromBase64, stack, text } from "leadline";

export default stack("fleet", (s) => {
  // In the management cluster: ask Cluster API for a workload cluster.
  const cluster = s.add({
    apiVersion: "cluster.x-k8s.io/v1beta1",
    kind: "Cluster",
    metadata: { name: "edge", labels: { team: "shop" } },
    spec: {
      topology: { class: "quick-start", version: "v1.34.0", controlPlane: { replicas: 1 } },
    },
  });

  // Its controller writes this Secret. The stack reads it, and never owns it.
  const access = s.read(
    { apiVersion: "v1", kind: "Secret", metadata: { name: text`${cluster.out.metadata.name}-kubeconfig` } },
    { after: [cluster] },
  );

  // In the workload cluster. Until the Secret exists, these are deferred.
  const edge = s.cluster("edge", { kubeconfig: fromBase64(access.out.data.value) });
  const shop = edge.add({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } });
  const web = edge.add({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "web", namespace: shop.out.metadata.name },
    spec: { selector: { app: "web" }, ports: [{ port: 80 }] },
  });

  // Values flow back as well: the management cluster keeps a directory of what runs where.
  s.add({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "directory" },
    data: { edge: web.out.spec.clusterIP },
  });

  s.output("web", web.out.spec.clusterIP);
});
