/** The benchmark's stack, four objects to a service. The first `changed` services get a new image and env var. */
export function workload(
  objects: number,
  changed: number | "all" = 0,
  namespaceOf?: (service: number) => string,
): string {
  return Array.from({ length: objects / 4 }, (_, number) => {
    const isChanged = changed === "all" || number < changed;
    const name = `service-${number}`;
    const namespace = namespaceOf ? `\n  namespace: ${namespaceOf(number)}` : "";
    const metadata = `metadata:\n  name: ${name}${namespace}${changed === "all" ? "\n  annotations:\n    release: next" : ""}`;
    const env = Array.from({ length: 12 }, (_, index) => [`SETTING_${index}`, `value-${index}`]);
    if (isChanged) env.splice(6, 0, ["INSERTED", "new"]);
    return `---
apiVersion: v1
kind: ServiceAccount
${metadata}
---
apiVersion: v1
kind: ConfigMap
${metadata}
data:
  app.properties: |
${Array.from({ length: 20 }, (_, index) => `    option.${index}=value-${number}-${index}\n`).join("")}---
apiVersion: v1
kind: Service
${metadata}
spec:
  selector:
    app: ${name}
  ports:
    - name: http
      port: 80
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
${metadata}
  labels:
    app: ${name}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: ${name}
  template:
    metadata:
      labels:
        app: ${name}
    spec:
      serviceAccountName: ${name}
      containers:
        - name: app
          image: localhost/app:${isChanged ? 2 : 1}
          ports:
            - containerPort: 8080
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          readinessProbe:
            httpGet:
              path: /ready
              port: 8080
          env:
${env.map(([key, value]) => `            - name: ${key}\n              value: ${value}\n`).join("")}          volumeMounts:
            - name: config
              mountPath: /etc/app
      volumes:
        - name: config
          configMap:
            name: ${name}
`;
  }).join("");
}
