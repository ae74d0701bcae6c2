/** ` Did you mean "replicas"?` when one of the choices is a slip of the hand away, else the empty string. */
export function suggestion(word: string, choices: Iterable<string>): string {
  let [best, least] = ["", Math.max(2, Math.min(4, word.length / 3))];
  for (const choice of choices) {
    const cost = distance(word.toLowerCase(), choice.toLowerCase());
    if (cost < least) [best, least] = [choice, cost];
  }
  return best && ` Did you mean ${JSON.stringify(best)}?`;
}

/** Edits between two words, where swapping two neighbours is one. */
function distance(a: string, b: string): number {
  if (Math.abs(a.length - b.length) > 4) return Infinity;
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Infinity;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]), swapped));
    }
  }
  return at(a.length, b.length);
}
