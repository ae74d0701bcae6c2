/** The kinds that left the `extensions` group, whose successors no server can point to. */
const LEFT_EXTENSIONS = new Map([
  ["DaemonSet", "apps/v1"],
  ["Deployment", "apps/v1"],
  ["ReplicaSet", "apps/v1"],
  ["Ingress", "networking.k8s.io/v1"],
  ["NetworkPolicy", "networking.k8s.io/v1"],
]);

/** What to use in place of a kind that Kubernetes removed from its group. */
export function successorOf(apiVersion: string, kind: string): string | undefined {
  if (kind === "PodSecurityPolicy") return "Pod Security Admission, which labels on a Namespace control";
  return apiVersion === "extensions/v1beta1" ? LEFT_EXTENSIONS.get(kind) : undefined;
}
