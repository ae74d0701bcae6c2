import { type Input, type k8s, stack, text } from "leadline";

const IMAGE = "ghcr.io/stefanprodan/podinfo:6.7.1";

export default stack("web-app", async (s) => {
  const production = s.env === "production";

  // Manifests that exist already join the stack as they are, or with a patch.
  const cache = await s.include("./cache.yaml");
  cache.patch({ kind: "Deployment", name: "cache" }, (deployment) => {
    const [redis] = deployment.spec.template.spec?.containers ?? [];
    if (redis) redis.resources = { limits: { memory: production ? "1Gi" : "128Mi" } };
  });
  const { spec: cacheService } = cache.get({ kind: "Service", name: "cache" }).out;

  // The server assigns the Service's address. A first plan shows it as not known yet, and later plans know it.
  const settings = s.add({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "web" },
    data: {
      PODINFO_CACHE_SERVER: text`tcp://${cacheService.clusterIP}:${cacheService.ports[0].port}`,
      PODINFO_UI_MESSAGE: `Hello from ${s.namespace}`,
    },
  });

  const labels = { app: "web" };
  s.add(
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "web" },
      spec: {
        replicas: production ? 3 : 1,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [podinfo(settings.out.metadata.name)] } },
      },
    },
    { after: [cache] },
  );

  const web = s.add({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "web" },
    spec: { selector: labels, ports: [{ port: 80, targetPort: "http" }] },
  });

  if (production) {
    s.add({
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name: "web" },
      spec: { maxUnavailable: 1, selector: { matchLabels: labels } },
    });
  }

  s.output("url", text`http://${web.out.spec.clusterIP}`);
});

function podinfo(settings: Input<string>): k8s.core.v1.Container {
  return {
    name: "web",
    image: IMAGE,
    ports: [{ name: "http", containerPort: 9898 }],
    envFrom: [{ configMapRef: { name: settings } }],
    readinessProbe: { httpGet: { path: "/readyz", port: "http" } },
  };
}
