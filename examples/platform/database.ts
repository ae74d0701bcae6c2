import { stack } from "leadline";

export default stack("database", async (s) => {
  await s.password("database");

  const labels = { app: "database" };
  const password = { secretKeyRef: { name: "database", key: "password" } };
  s.add({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "database" },
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          containers: [
            { name: "postgres", image: "postgres:17", env: [{ name: "POSTGRES_PASSWORD", valueFrom: password }] },
          ],
        },
      },
    },
  });

  const service = s.add({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "database" },
    spec: { selector: labels, ports: [{ port: 5432 }] },
  });

  // The server assigns this address, so the shop's first plan shows it as not known yet.
  s.output("host", service.out.spec.clusterIP);
});
