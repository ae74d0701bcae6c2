/** Holds an object, after a deploy, to a fresh create of the same manifest. */
import type { Manifest } from "../../../src/object/manifest.ts";
import { lastDeclared, type Life, type Version } from "../life.ts";
import { contentOf, differing, isValue, isWithin, parentOf, type Places, placesIn, WHOLE } from "./content.ts";
import { ALLOCATED, asStored, followsFrom, isTheClusters, isUntracked, REPLICAS } from "./exemptions.ts";

function placesOf({ kind }: Life, object: Manifest | undefined): Places {
  return object ? placesIn(contentOf(asStored(object)), kind.schema) : new Map();
}

/** The places that someone set by hand, with what they put there. */
function setByHand(life: Life): Places {
  const edits = life.events.filter((event) => event.type === "edited");
  return new Map(
    edits.flatMap(({ before, after }) => {
      const theirs = placesOf(life, after);
      const touched = differing(placesOf(life, before), theirs);
      // A second entry of one name makes the first theirs too.
      const wholes = [...theirs.keys()].filter(
        (path) =>
          touched.some((other) => other.startsWith(`${path}'`)) ||
          (theirs.get(path) === WHOLE && touched.some((other) => isWithin(other, path))),
      );
      return [...theirs].filter(([path]) => touched.includes(path) || wholes.some((whole) => isWithin(path, whole)));
    }),
  );
}

/** Where `after` is not what a fresh create gives, with no good reason. The life's events end before this deploy. */
export function departures(life: Life, next: Version, before: Manifest | undefined, after: Manifest): string[] {
  const [was, is, fresh] = [placesOf(life, before), placesOf(life, after), placesOf(life, next.fresh)];
  const [declaredBefore, declared] = [placesOf(life, lastDeclared(life)), placesOf(life, next.manifest)];
  const byHand = setByHand(life);
  const isKept = (path: string): boolean => was.get(path) === is.get(path);
  // An empty value asks for the default, as leaving it out does.
  const says = (places: Places, path: string): boolean => !['""', "0", undefined].includes(places.get(path));
  const declaredAround = (path: string): string => (declared.has(path) ? path : declaredAround(parentOf(path)));
  const isOurs = (path: string): boolean => declared.has(path) || declared.get(declaredAround(path)) === WHOLE;
  const theirs = [...byHand.keys()].filter((path) => is.get(path) === byHand.get(path) && !isOurs(path));
  const holdsHandEdit = (path: string): boolean => theirs.some((other) => isWithin(other, path));
  const holdsOldDefault = (map: string): boolean =>
    map === "/metadata/labels" &&
    ![...declared.keys()].some((path) => parentOf(path) === map) &&
    [...is.keys()].some(
      (path) => parentOf(path) === map && isKept(path) && !declaredBefore.has(path) && !byHand.has(path),
    );

  function isExempt(path: string): boolean {
    if (isTheClusters(after, path)) return true;
    if (declared.has(path) && fresh.has(path) && (says(declared, path) || declared.get(path) === fresh.get(path)))
      return false;
    // An allocation needs a cause: the manifest, or someone's edit, such as to a Service's type.
    if (ALLOCATED.test(path) && is.has(path) && is.get(path) !== '"None"' && (fresh.has(path) || theirs.length > 0))
      return true;
    // What a missing list or map should hold is judged entry by entry.
    if (!is.has(path) && [...fresh.keys()].some((other) => parentOf(other) === path)) return true;
    if (path === REPLICAS) return isKept(path);
    // A map, or a list with keys, has an owner for each entry.
    const hasOneOwner = isValue(is.get(path)) || is.get(path) === WHOLE;
    if (hasOneOwner && isOurs(path) && byHand.has(path) && isKept(path)) return false;
    // The server gives some kinds their template's labels only while they have none, and one that stays prevents that.
    if (!is.has(path) && holdsOldDefault(parentOf(path))) return true;
    if (!declared.has("/spec/policyTypes") && followsFrom(path, theirs)) return true;
    if (holdsHandEdit(path) || (isKept(path) && !says(declaredBefore, path))) return true;
    // Around what others set there may be other defaults, but no value that the manifest dropped.
    const isLeftOver = isKept(path) && isValue(is.get(path));
    return !isLeftOver && !path.startsWith("/metadata") && holdsHandEdit(declaredAround(path));
  }

  const wrong = differing(is, fresh).filter((path) => !isExempt(path));
  return [
    ...wrong.map(
      (path) => `${path} is ${is.get(path) ?? "absent"}, but ${fresh.get(path) ?? "absent"} in a fresh create`,
    ),
    ...misordered(is, fresh, declared).map((path) => `${path} is not in its declared order`),
  ];
}

function misordered(is: Places, fresh: Places, declared: Places): string[] {
  const order = (places: Places, list: string): string =>
    [...places.keys()]
      .filter((path) => parentOf(path) === list && declared.has(path) && is.has(path) && fresh.has(path))
      .join();
  return [...declared].flatMap(([path, value]) =>
    value === "a list" && order(is, path) !== order(fresh, path) ? [path] : [],
  );
}

/** The values set by hand that a deploy overwrote, or that an update lost though their map is still declared. */
export function overwritten(life: Life, next: Version, before: Manifest, after: Manifest): string[] {
  if (isUntracked(before)) return [];
  const [was, is, declared] = [placesOf(life, before), placesOf(life, after), placesOf(life, next.manifest)];
  const declaredBefore = placesOf(life, lastDeclared(life));
  const isUpdate = before.metadata.uid === after.metadata.uid;
  const needsConsent = (path: string): boolean =>
    declared.has(path) || (isUpdate && declared.has(parentOf(path)) && !declaredBefore.has(path));
  return [...setByHand(life)]
    .filter(
      ([path, value]) => isValue(value) && was.get(path) === value && is.get(path) !== value && needsConsent(path),
    )
    .map(([path]) => path);
}
