import { own, textAt } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { type Path, valueAt, without } from "../object/path.ts";
import type { Kind, Need, ResourceName } from "./kind.ts";

export const CLAIMS: ResourceName = {
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  plural: "persistentvolumeclaims",
};

export const STORAGE_CLASSES: ResourceName = {
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  plural: "storageclasses",
};
const VOLUME_NAME = ["spec", "volumeName"];

function storageClassOf(object: Manifest): Need[] {
  const name = textAt(object, "spec.storageClassName");
  return name ? [{ apiVersion: "storage.k8s.io/v1", kind: "StorageClass", name, checkedAt: [] }] : [];
}

/** The class that a claim asks for. An empty name asks for none, and only a claim with no name at all gets the default. */
export function classOfClaim(claim: Manifest): string | undefined {
  const older = own(claim.metadata.annotations, "volume.beta.kubernetes.io/storage-class");
  return typeof older === "string" ? older : textAt(claim, "spec.storageClassName");
}

/** The marks that binding and provisioning leave. */
function bindingMarks(object: Manifest): Path[] {
  const annotations = Object.keys(object.metadata.annotations ?? {}).filter((key) =>
    /^(pv|volume(\.beta)?)\.kubernetes\.io\//.test(key),
  );
  return annotations.map((key) => ["metadata", "annotations", key]);
}

export const isBound = (object: Manifest): boolean => textAt(object, "status.phase") === "Bound";

export const persistentVolumeClaim: Kind = {
  teardown: "support",
  needs: storageClassOf,
  // An empty name asks for any volume, as leaving it out does, and not for the bound one to be given up.
  normalize: (manifest) => (valueAt(manifest, VOLUME_NAME) === "" ? without(manifest, [VOLUME_NAME]) : manifest),
  derived: bindingMarks,
  allocated: (object) => (isBound(object) ? [VOLUME_NAME] : []),
  dataLoss: () => "its volume may be deleted with it",
};

export const persistentVolume: Kind = {
  teardown: "definition",
  needs: storageClassOf,
  derived: bindingMarks,
  allocated: (object) => (isBound(object) ? [["spec", "claimRef"]] : []),
  // With the old claim's UID beside the new one's name, it would count as released, and be reclaimed.
  outdated(live, manifest) {
    const differs = (key: string) => textAt(live, `spec.claimRef.${key}`) !== textAt(manifest, `spec.claimRef.${key}`);
    const isMoved = textAt(manifest, "spec.claimRef.name") && ["namespace", "name"].some(differs);
    return isMoved ? ["uid", "resourceVersion"].map((key) => ["spec", "claimRef", key]) : [];
  },
  dataLoss: () => "the storage behind it may be deleted with it",
};
