/** The files of a new project. */

export const STARTER_PROGRAM = "stack.ts";

export function starterFiles(name: string): Record<string, string> {
  const json = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
  return {
    [STARTER_PROGRAM]: program(name),
    "leadline.yaml": `stack: ${JSON.stringify(name)}\nsources:\n  - ${STARTER_PROGRAM}\n`,
    "package.json": json({
      name,
      private: true,
      type: "module",
      scripts: { check: "tsc" },
      devDependencies: { "@types/node": "^20.19.0", typescript: "^7.0.0" },
    }),
    "tsconfig.json": json({
      compilerOptions: {
        strict: true,
        target: "es2023",
        module: "preserve",
        types: ["node"],
        allowImportingTsExtensions: true,
        skipLibCheck: true,
        noEmit: true,
      },
    }),
    ".gitignore": "node_modules/\n",
  };
}

const program = (name: string): string => `import { stack, text } from "leadline";

export default stack(${JSON.stringify(name)}, (s) => {
  const name = ${JSON.stringify(name)};
  const labels = { "app.kubernetes.io/name": name };

  s.add({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          containers: [
            {
              name: "web",
              image: "nginxinc/nginx-unprivileged:1.27-alpine",
              ports: [{ name: "http", containerPort: 8080 }],
              readinessProbe: { httpGet: { path: "/", port: "http" } },
            },
          ],
        },
      },
    },
  });

  const service = s.add({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name },
    spec: { selector: labels, ports: [{ port: 80, targetPort: "http" }] },
  });

  // The server assigns the address, so \`service.out\` refers to it and \`text\` builds on it.
  s.output("url", text\`http://\${service.out.spec.clusterIP}\`);
});
`;
