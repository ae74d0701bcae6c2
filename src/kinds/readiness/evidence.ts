import { listAt, textAt } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";

/** A collection of objects, or one of them. */
export interface Query {
  resource: { apiVersion: string; kind: string; plural: string };
  namespace?: string;
  name?: string;
}

/** The objects that a query finds now; nothing while they are not known, or when the user may not read them. */
export type Look = (query: Query) => readonly Manifest[] | undefined;

export type Cause =
  | "crash-loop"
  | "bad-image"
  | "missing-config"
  | "cannot-start"
  | "unschedulable"
  | "quota-exceeded"
  | "pods-refused"
  | "probe-failing"
  | "no-volume"
  | "held-up";

/** Something that keeps an object from being ready, and may or may not pass. */
export interface Trouble {
  cause: Cause;
  /** The same for as long as it is the same trouble. Its patience runs from when the key is first seen. */
  key: string;
  /** How long it may last before the wait fails. `Infinity` for what is expected to pass. */
  patienceMs: number;
  /** One line, with nothing in it that a container wrote. */
  summary: string;
  /** The way out. */
  advice?: string;
  /** It comes and goes, so readiness that follows it must last a while to count. */
  recurs?: boolean;
  output?: Output;
}

/** What a container wrote. It may quote the Secrets that its pod reads. */
export interface Output {
  /** A probe's answer or a termination message. */
  text?: string;
  /** The log, and the queries to try on it in turn. */
  log?: { of: Query & { name: string; subresource: string }; container: string; queries: Record<string, string>[] };
  secrets: (Query & { name: string })[];
}

const core = (kind: string, plural: string): Query["resource"] => ({ apiVersion: "v1", kind, plural });

export const PODS = core("Pod", "pods");
export const EVENTS = core("Event", "events");
export const SECRETS = core("Secret", "secrets");
export const CONFIG_MAPS = core("ConfigMap", "configmaps");
export const CLAIMS = core("PersistentVolumeClaim", "persistentvolumeclaims");
export const QUOTAS = core("ResourceQuota", "resourcequotas");

/** The objects of a resource that `owner` owns. */
export function ownedBy(owner: Manifest, resource: Query["resource"], look: Look): Manifest[] {
  const { namespace, uid } = owner.metadata;
  return (look({ resource, namespace }) ?? []).filter(({ metadata }) =>
    metadata.ownerReferences?.some((reference) => reference.uid === uid),
  );
}

export interface Report {
  reason: string;
  message: string;
  /** Which part of the object it is about: `spec.containers{app}`. */
  part: string;
  /** When it last happened, in milliseconds, by the cluster's clocks. */
  at: number;
}

/** The events about an object that have one of the given reasons, oldest first. */
export function eventsOf(object: Manifest, reasons: readonly string[], look: Look): Report[] {
  const { namespace, uid } = object.metadata;
  return (look({ resource: EVENTS, namespace }) ?? [])
    .filter((event) => textAt(event, "involvedObject.uid") === uid && reasons.includes(textAt(event, "reason") ?? ""))
    .map((event) => ({
      reason: textAt(event, "reason") ?? "",
      message: (textAt(event, "message") ?? "").replace("(combined from similar events): ", "").trim(),
      part: textAt(event, "involvedObject.fieldPath") ?? "",
      at: latest(
        ["series.lastObservedTime", "lastTimestamp", "eventTime"].map((path) => textAt(event, path)),
        event.metadata.creationTimestamp,
      ),
    }))
    .sort((a, b) => a.at - b.at);
}

/** When an object was last written to, its status aside, in milliseconds. */
export function writtenAt(object: Manifest): number {
  const writes = listAt(object, "metadata.managedFields").filter((entry) => !textAt(entry, "subresource"));
  return latest(
    writes.map((entry) => textAt(entry, "time")),
    object.metadata.creationTimestamp,
  );
}

function latest(times: (string | undefined)[], otherwise = ""): number {
  const known = times.map((time) => Date.parse(time ?? "")).filter((time) => !Number.isNaN(time));
  return known.length > 0 ? Math.max(...known) : Date.parse(otherwise) || 0;
}
