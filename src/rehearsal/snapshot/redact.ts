/** Takes every secret value out of what was read for a snapshot. */
import { isCrd } from "../../kinds/custom-resource.ts";
import { secretFieldsOf } from "../../kinds/secret.ts";
import { LAST_APPLIED } from "../../object/content.ts";
import { entries, type Json, listAt } from "../../object/json.ts";
import { groupKindOf, keyOf, type KindName, type Manifest, refOf } from "../../object/manifest.ts";
import { type Path, withValue } from "../../object/path.ts";
import { secretCopiesIn, type SecretTexts, secretTextsOf } from "../../object/secret-copies.ts";
import { checksumsIn, withheldAt } from "../../object/withheld.ts";
import type { StackObject } from "../copy/stack-objects.ts";
import type { SnapshotContents, SnapshotList } from "./file.ts";

const isSecret = (object: KindName): boolean => secretFieldsOf(object).length > 0;

/** `known` are more secret values than the cluster's Secrets show: those of the sources and of the record. */
export function redact(contents: SnapshotContents, own: readonly StackObject[], known: SecretTexts): SnapshotContents {
  const read = [...contents.objects, ...contents.lists.flatMap(({ items }) => items)];
  const texts = [...new Set([...known, ...secretTextsOf(read.filter(isSecret))])];
  const derived = new Map(
    own.map(({ key, entry, declared }) => [key, [...(entry?.secrets ?? []), ...(declared?.secrets ?? [])]]),
  );
  const hasSecrets = texts.length > 0 || own.some(({ key, ref }) => isSecret(ref) || derived.get(key)?.length);

  function withoutSecrets(object: Manifest): Manifest {
    const paths = derived.get(keyOf(refOf(object))) ?? [];
    const copies: Path[] = paths.length > 0 ? [["metadata", "annotations", LAST_APPLIED]] : [];
    const checksums = hasSecrets && !isCrd(object) ? checksumsIn(object) : [];
    return withheldAt(object, [...paths, ...copies, ...secretCopiesIn(object, texts), ...checksums]);
  }

  function redactList(list: SnapshotList): SnapshotList {
    const reduce = list.detail === "names" || isSecret(list) ? namesOf : REDUCED.get(groupKindOf(list));
    const detail = reduce === namesOf ? "names" : reduce ? "reduced" : "whole";
    return { ...list, detail, items: list.items.map((item) => withoutSecrets(reduce ? reduce(item) : item)) };
  }
  return {
    ...contents,
    objects: contents.objects.filter((object) => !isSecret(object)).map(withoutSecrets),
    lists: contents.lists.map(redactList),
  };
}

/** What tells whose an object is, and whether it goes with another. A Secret's annotations may hold all its data. */
function namesOf({ apiVersion, kind, metadata }: Manifest): Manifest {
  const { name, namespace, uid, labels, ownerReferences, deletionTimestamp } = metadata;
  const marks = Object.entries(metadata.annotations ?? {}).filter(([key]) => /^(?:leadline|helm\.sh)\//.test(key));
  const managedFields = metadata.managedFields?.map(({ manager, operation, subresource }) => ({
    manager,
    operation,
    subresource,
  }));
  const annotations = Object.fromEntries(marks);
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, labels, annotations, ownerReferences, deletionTimestamp, managedFields },
  };
}

/** Others' pods and Services are there for what they use and hold. People do put passwords into a pod's settings. */
const REDUCED = new Map([
  ["Service", reducedService],
  ["Pod", reducedPod],
]);

function reducedService(service: Manifest): Manifest {
  return { ...withValue(namesOf(service), ["metadata", "managedFields"], undefined), spec: service.spec };
}

function reducedPod(pod: Manifest): Manifest {
  const uses = (container: Json): Json => ({
    ...pick(container, "name", "resources", "restartPolicy", "envFrom"),
    env: listAt(container, "env").map((variable) => pick(variable, "name", "valueFrom")),
  });
  const spec = {
    ...pick(
      pod.spec,
      "volumes",
      "imagePullSecrets",
      "priorityClassName",
      "activeDeadlineSeconds",
      "overhead",
      "resources",
    ),
    containers: listAt(pod.spec, "containers").map(uses),
    initContainers: listAt(pod.spec, "initContainers").map(uses),
  };
  return { ...namesOf(pod), spec, status: pick(pod.status, "phase") };
}

function pick(value: Json | undefined, ...keys: string[]): Record<string, Json> {
  return Object.fromEntries(entries(value).filter(([key]) => keys.includes(key)));
}
