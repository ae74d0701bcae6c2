/** `--image NAME=REF`: sets images from outside the sources, as CI does. */
import type { Declared } from "../object/declaration.ts";
import { entries, type Json, textAt } from "../object/json.ts";
import { isWithin, type Path, withValue } from "../object/path.ts";
import { LeadlineError, type Problem } from "../object/problem.ts";
import { some } from "../object/words.ts";

interface Container {
  declared: Declared;
  /** Of the container's `image`. */
  path: Path;
  name?: string;
  image?: string;
}

const CONTAINER_LISTS = new Set(["containers", "initContainers", "ephemeralContainers"]);
const REFERENCE = /^(?:[\w.-]+:\d+\/)?\w[\w./-]*(?::\w[\w.-]*)?(?:@\w+:[\da-f]+)?$/i;

/**
 * NAME is an image's repository, as in Kustomize, or else a container's name. Programs refer to objects by identity,
 * so each `Declared` stays the same and is given a new manifest. Nothing changes if any image is refused. `source` is
 * the place in a project file that gives them, where no flag does.
 */
export function setImages(objects: Declared[], images: string[], source?: string): Declared[] {
  if (images.length === 0) return objects;
  const containers = objects.flatMap((declared) => containersIn(declared.manifest, [], declared));
  const changes = new Map<Container, string>();
  const problems: Problem[] = [];
  const [given, place] = source ? ["The image", { source }] : ["--image", {}];

  for (const flag of images) {
    const [, name = "", reference = ""] = /^([^=]+)=(.*)$/.exec(flag) ?? [];
    if (!REFERENCE.test(reference)) {
      const message = `${given} ${JSON.stringify(flag)} is not NAME=REF. Write it like --image web=registry.example.com/web:1.5.`;
      problems.push({ code: "invalid-image", message, ...place });
      continue;
    }
    const byRepository = containers.filter(({ image }) => image && repositoryOf(image) === name);
    const matched = byRepository.length > 0 ? byRepository : containers.filter((container) => container.name === name);
    if (matched.length === 0) problems.push({ ...unmatched(given, name, containers), ...place });
    // As in Kustomize, one repository put for another keeps the tag.
    const keepsTag = byRepository.length > 0 && repositoryOf(reference) === reference;
    for (const container of matched)
      changes.set(container, reference + (keepsTag ? container.image?.slice(name.length) : ""));
  }
  if (problems.length > 0) throw new LeadlineError(problems);

  for (const [{ declared, path }, image] of changes) {
    declared.manifest = withValue(declared.manifest, path, image);
    declared.inputs &&= declared.inputs.filter((input) => !isWithin(input.path, path));
  }
  return objects;
}

/** Containers are known by their list's name, so those in custom resources are found too. */
function containersIn(value: Json, path: Path, declared: Declared): Container[] {
  if (!Array.isArray(value))
    return entries(value).flatMap(([key, item]) => containersIn(item, [...path, key], declared));
  const list = path.at(-1);
  return value.flatMap((item, index) =>
    typeof list === "string" && CONTAINER_LISTS.has(list)
      ? [{ declared, path: [...path, index, "image"], name: textAt(item, "name"), image: textAt(item, "image") }]
      : containersIn(item, [...path, index], declared),
  );
}

function repositoryOf(image: string): string {
  return image.replace(/@.*/, "").replace(/:[^/]*$/, "");
}

function unmatched(given: string, name: string, containers: Container[]): Problem {
  const listed = (names: (string | undefined)[]): string =>
    some([...new Set(names)].filter((known) => known !== undefined).sort(), 10);
  const choices =
    containers.length === 0
      ? "The sources have no containers."
      : `Give a repository (${listed(containers.map(({ image }) => image && repositoryOf(image)))}) or a container (${listed(containers.map((container) => container.name))}).`;
  return {
    code: "image-not-found",
    message: `${given} ${JSON.stringify(name)} matches no image and no container. ${choices}`,
  };
}
