/** One piece of a pattern: a character that it takes once, or any number of times. */
interface Step {
  takes(character: string): boolean;
  repeats?: boolean;
}

const PIECE = /\\(.)|\*+|\[[!^]?[^\]]+\]|[^]/gu;
const MAX_ALTERNATIVES = 1024;

/**
 * A test for paths. Argo CD and Flux match them in two ways: in a `path`, `*` stops at a slash and `**` does not; in
 * `text`, as for git and a directory's `include`, a slash is like any other character. It is no regular expression,
 * since a pull request could make one of those run for hours.
 */
export function globMatcher(pattern: string, style: "path" | "text"): (path: string) => boolean {
  // `**/` may stand for no folder at all.
  const spelled = style === "path" ? pattern.replace(/(?<=^|\/)\*\*\//g, "{,**/}") : pattern;
  const alternatives = alternativesOf(spelled).map((each) =>
    [...each.matchAll(PIECE)].map((piece) => stepOf(piece, style)),
  );
  return (path) => alternatives.some((steps) => matches(steps, path));
}

/** What `{a,b}` stands for, from the inside out. */
function alternativesOf(pattern: string): string[] {
  const all = new Set([pattern]);
  for (const each of all) {
    const braces = /(?<!\\)\{([^{}]*)\}/.exec(each);
    if (!braces || all.size > MAX_ALTERNATIVES) continue;
    all.delete(each);
    const [before, after] = [each.slice(0, braces.index), each.slice(braces.index + braces[0].length)];
    for (const choice of braces[1]?.split(",") ?? []) all.add(before + choice + after);
  }
  return [...all];
}

function stepOf([piece, escaped]: RegExpExecArray, style: "path" | "text"): Step {
  const isPlain = (character: string): boolean => style === "text" || character !== "/";
  if (piece.startsWith("*")) return { takes: piece === "*" ? isPlain : () => true, repeats: true };
  if (piece === "?") return { takes: isPlain };
  if (!piece.startsWith("[") || piece.length === 1) return { takes: (character) => character === (escaped ?? piece) };
  const isNegated = /^\[[!^]/.test(piece);
  const ranges = [...piece.slice(isNegated ? 2 : 1, -1).matchAll(/\\?(.)(?:-\\?(.))?/gsu)];
  return {
    takes: (character) =>
      ranges.some(([, low = "", high = low]) => low <= character && character <= high) !== isNegated,
  };
}

/** Follows every way of matching at once, as the steps that each has reached. */
function matches(steps: Step[], path: string): boolean {
  function pastRepeats(reached: Set<number>): Set<number> {
    for (const index of reached) if (steps[index]?.repeats) reached.add(index + 1);
    return reached;
  }
  let reached = pastRepeats(new Set([0]));
  for (const character of path) {
    const next = [...reached].flatMap((index) =>
      steps[index]?.takes(character) ? [steps[index].repeats ? index : index + 1] : [],
    );
    if (next.length === 0) return false;
    reached = pastRepeats(new Set(next));
  }
  return reached.has(steps.length);
}

export function isGlob(path: string): boolean {
  return /[*?[]/.test(path);
}
