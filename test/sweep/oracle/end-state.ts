/** Holds an object, after a deploy, to a fresh create of the same manifest. */
import type { Manifest } from "../../../src/object/manifest.ts";
import { lastDeclared, type History, type Version } from "../history.ts";
import { contentOf, differing, isValue, isWithin, parentOf, type FlatObject, flatten, ATOMIC } from "./content.ts";
import {
  ALLOCATED,
  asStored,
  followsFrom,
  isKeptByControllers,
  isUntracked,
  REPLICAS,
  selectsLabelOf,
} from "./exemptions.ts";

function flatContent({ kind }: History, object: Manifest | undefined): FlatObject {
  return object ? flatten(contentOf(asStored(object)), kind.schema) : new Map();
}

/** The places that someone set by hand, with what they put there. */
function setByHand(history: History): FlatObject {
  const edits = history.events.filter((event) => event.type === "edited");
  return new Map(
    edits.flatMap(({ before, after }) => {
      const theirs = flatContent(history, after);
      const touched = differing(flatContent(history, before), theirs);
      // A second entry of one name makes the first theirs too.
      const atomics = [...theirs.keys()].filter(
        (path) =>
          touched.some((other) => other.startsWith(`${path}'`)) ||
          (theirs.get(path) === ATOMIC && touched.some((other) => isWithin(other, path))),
      );
      return [...theirs].filter(([path]) => touched.includes(path) || atomics.some((whole) => isWithin(path, whole)));
    }),
  );
}

function wasRemovedByHand(history: History, path: string): boolean {
  const has = (object: Manifest): boolean => flatContent(history, object).has(path);
  return history.events.some((event) => event.type === "edited" && has(event.before) && !has(event.after));
}

/** A `0` or a `""` is a value like any other where a create stores it. Elsewhere it asks for the default. */
function declares(manifest: FlatObject, created: FlatObject, path: string): boolean {
  const value = manifest.get(path);
  return value === '""' || value === "0" ? created.get(path) === value : value !== undefined;
}

/** Where `after` is not what a fresh create gives, with no good reason. The history's events end before this deploy. */
export function differencesFromFresh(
  history: History,
  next: Version,
  before: Manifest | undefined,
  after: Manifest,
): string[] {
  const [was, is, fresh] = [
    flatContent(history, before),
    flatContent(history, after),
    flatContent(history, next.fresh),
  ];
  const [declaredBefore, declared] = [flatContent(history, lastDeclared(history)), flatContent(history, next.manifest)];
  const byHand = setByHand(history);
  const isKept = (path: string): boolean => was.get(path) === is.get(path);
  const freshBefore = flatContent(
    history,
    history.versions.find(({ manifest }) => manifest === lastDeclared(history))?.fresh,
  );
  const isDeclared = (path: string): boolean => declares(declared, fresh, path);
  const wasDeclared = (path: string): boolean => declares(declaredBefore, freshBefore, path);
  const declaredAround = (path: string): string => (declared.has(path) ? path : declaredAround(parentOf(path)));
  const isOurs = (path: string): boolean => declared.has(path) || declared.get(declaredAround(path)) === ATOMIC;
  const theirs = [...byHand.keys()].filter((path) => is.get(path) === byHand.get(path) && !isOurs(path));
  const holdsHandEdit = (path: string): boolean => theirs.some((other) => isWithin(other, path));
  const staysForHandEdit = (path: string): boolean => !fresh.has(path) && holdsHandEdit(path);
  const declaresNothingIn = (map: string): boolean => ![...declared.keys()].some((path) => parentOf(path) === map);
  const holdsOldDefault = (map: string): boolean =>
    map === "/metadata/labels" &&
    declaresNothingIn(map) &&
    [...is.keys()].some(
      (path) => parentOf(path) === map && isKept(path) && !declaredBefore.has(path) && !byHand.has(path),
    );
  const holdsHandLabel = (map: string): boolean =>
    map === "/metadata/labels" && declaresNothingIn(map) && holdsHandEdit(map);
  const hasSwappedLabel = (map: string): boolean =>
    holdsHandLabel(map) && [...fresh.keys()].some((path) => parentOf(path) === map && wasRemovedByHand(history, path));

  function isExempt(path: string): boolean {
    if (isKeptByControllers(after, path)) return true;
    // An empty list may be stored as null. With keys, it still takes others' entries.
    if (declared.get(path) === "a list" && fresh.get(path) === "null" && holdsHandEdit(path)) return true;
    // A list that is declared empty is not stored. What admission would put in it is judged entry by entry, below.
    const isUnstored = declared.get(path) === "a list" && declaresNothingIn(path) && !is.has(path);
    // A Service that someone has turned into an ExternalName has no place for what concerns its address.
    if (!is.has(path) && is.get("/spec/type") === '"ExternalName"' && followsFrom(path, theirs)) return true;
    if (isDeclared(path) && fresh.has(path) && !isUnstored) return false;
    // A value that is owned whole is the editor's as it stands, with none of what a default would hold.
    if (!is.has(path) && isKept(path) && theirs.some((whole) => is.get(whole) === ATOMIC && isWithin(path, whole)))
      return true;
    // An allocation needs a cause: the manifest, or someone's edit, such as to a Service's type.
    if (
      ALLOCATED.test(path) &&
      is.has(path) &&
      is.get(path) !== '"None"' &&
      (fresh.has(path) || followsFrom(path, theirs))
    )
      return true;
    // A port that someone added gets a node port when the declared ones do.
    const isNodePort = (one: string): boolean => one.endsWith("/nodePort");
    if (
      isNodePort(path) &&
      !declared.has(parentOf(path)) &&
      holdsHandEdit(parentOf(path)) &&
      [...fresh.keys()].some(isNodePort)
    )
      return true;
    // What a missing list or map should hold is judged entry by entry.
    if (!is.has(path) && [...fresh.keys()].some((other) => parentOf(other) === path)) return true;
    // What admission gave at creation, and someone took away, is not the manifest's to bring back.
    if (!is.has(path) && !isOurs(path) && !declaredBefore.has(path) && wasRemovedByHand(history, path)) return true;
    if (path === REPLICAS) return isKept(path);
    if (declaresNothingIn(parentOf(path)) && selectsLabelOf(theirs, after, is, path)) return true;
    // A map, or a list with keys, has an owner for each entry.
    const hasOneOwner = isValue(is.get(path)) || is.get(path) === ATOMIC;
    if (hasOneOwner && isOurs(path) && byHand.has(path) && isKept(path)) return false;
    // The server gives some kinds their template's labels only while they have none, and one that stays prevents that.
    if (!is.has(path) && holdsOldDefault(parentOf(path))) return true;
    // Once someone has swapped one of those labels for another, nothing tells the rest from labels that a tool declared.
    if (!is.has(path) && hasSwappedLabel(parentOf(path))) return true;
    // Nor is a dropped label copied back while one that was set by hand stays.
    if (!is.has(path) && wasDeclared(path) && holdsHandLabel(parentOf(path))) return true;
    if (path.startsWith("/spec/policyTypes") && !declared.has("/spec/policyTypes") && followsFrom(path, theirs))
      return true;
    if (holdsHandEdit(path) || (isKept(path) && !wasDeclared(path))) return true;
    // What others set may bring other defaults, but keeps no value that the manifest dropped.
    // In a list that is owned whole and has changed, an equal value is there by chance.
    const isRewritten = (whole: string): boolean =>
      is.get(whole) === ATOMIC && isWithin(path, whole) && differing(was, is).some((other) => isWithin(other, whole));
    const isLeftOver = isKept(path) && isValue(is.get(path)) && ![...is.keys()].some(isRewritten);
    // A structure that stays for the sake of a hand edit has defaults in place of its dropped values.
    const isReset = wasDeclared(path) && isValue(is.get(path)) && !isKept(path) && staysForHandEdit(parentOf(path));
    return isReset || (!isLeftOver && followsFrom(path, theirs));
  }

  const wrong = differing(is, fresh).filter((path) => !isExempt(path));
  return [
    ...wrong.map(
      (path) => `${path} is ${is.get(path) ?? "absent"}, but ${fresh.get(path) ?? "absent"} in a fresh create`,
    ),
    ...misordered(is, fresh, declared).map((path) => `${path} is not in its declared order`),
  ];
}

function misordered(is: FlatObject, fresh: FlatObject, declared: FlatObject): string[] {
  const order = (places: FlatObject, list: string): string =>
    [...places.keys()]
      .filter((path) => parentOf(path) === list && declared.has(path) && is.has(path) && fresh.has(path))
      .join();
  return [...declared].flatMap(([path, value]) =>
    value === "a list" && order(is, path) !== order(fresh, path) ? [path] : [],
  );
}

/** The values set by hand that a deploy overwrote, or that an update lost though their map is still declared. */
export function overwritten(history: History, next: Version, before: Manifest, after: Manifest): string[] {
  if (isUntracked(before)) return [];
  const [was, is, declared] = [
    flatContent(history, before),
    flatContent(history, after),
    flatContent(history, next.manifest),
  ];
  const declaredBefore = flatContent(history, lastDeclared(history));
  const isUpdate = before.metadata.uid === after.metadata.uid;
  const needsConsent = (path: string): boolean =>
    declared.has(path) || (isUpdate && declared.has(parentOf(path)) && !declaredBefore.has(path));
  // An edit may make the server allocate an address or a port. Only one that the edit names is the editor's.
  const patches = history.events.flatMap((event) =>
    event.type === "edited" ? [flatten(event.patch, history.kind.schema)] : [],
  );
  return [...setByHand(history)]
    .filter(([path, value]) => !ALLOCATED.test(path) || patches.some((patch) => patch.get(path) === value))
    .filter(
      ([path, value]) => isValue(value) && was.get(path) === value && is.get(path) !== value && needsConsent(path),
    )
    .map(([path]) => path);
}
