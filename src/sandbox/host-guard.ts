/**
 * Keeps the controller manager from deleting the user's files.
 *
 * When a volume with the `Delete` policy is released, the controller manager removes it with a built-in driver, and for
 * `hostPath` that removes the folder from the machine that it runs on. It does so only after it has marked the volume
 * as released, so an admission policy refuses that mark for every volume that is not a CSI one.
 */
import type { Cluster } from "../cluster/cluster.ts";
import { resource, WRITE } from "./node/follow.ts";
import { accepted } from "./node/node.ts";
import { satisfies } from "./tools/versions.ts";

const NAME = "leadline-sandbox-keeps-host-files";
const GROUP = "admissionregistration.k8s.io";
const HARMLESS = `has(object.spec.csi) || object.spec.persistentVolumeReclaimPolicy != 'Delete'
  || !has(object.status.phase) || !(object.status.phase in ['Released', 'Failed'])`;

/** Admission policies are on by default from 1.30. */
export function hostGuardArguments(version: string): string[] {
  if (!satisfies(version, "1.29")) return [];
  return ["--feature-gates=ValidatingAdmissionPolicy=true", `--runtime-config=${GROUP}/v1beta1=true`];
}

/** Installs the policy. It takes hold a moment later: the returned function says whether it has. */
export async function guardHost(cluster: Cluster, version: string): Promise<() => Promise<boolean>> {
  const apiVersion = `${GROUP}/${satisfies(version, "1.29") ? "v1beta1" : "v1"}`;
  const metadata = { name: NAME };
  const resources = ["persistentvolumes", "persistentvolumes/status"];
  const policy = {
    matchConstraints: {
      resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources }],
    },
    validations: [
      { expression: HARMLESS, message: "the sandbox releases no volume whose deletion could touch this machine" },
      { expression: `object.metadata.name != '${NAME}'`, message: "this name tells whether the policy has taken hold" },
    ],
  };
  const binding = { policyName: NAME, validationActions: ["Deny"] };
  for (const [kind, plural, spec] of [
    ["ValidatingAdmissionPolicy", "validatingadmissionpolicies", policy],
    ["ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", binding],
  ] as const) {
    const place = { resource: resource(apiVersion, kind, plural) };
    accepted(await cluster.create(place, { apiVersion, kind, metadata, spec }, WRITE));
  }

  const volumes = { resource: resource("v1", "PersistentVolume", "persistentvolumes") };
  const spec = {
    capacity: { storage: "1" },
    accessModes: ["ReadWriteOnce"],
    csi: { driver: NAME, volumeHandle: NAME },
  };
  return async () => {
    const probe = { apiVersion: "v1", kind: "PersistentVolume", metadata, spec };
    const answer = await cluster.create(volumes, probe, { ...WRITE, dryRun: true });
    return !answer.ok && answer.refusal.message.includes("taken hold");
  };
}
