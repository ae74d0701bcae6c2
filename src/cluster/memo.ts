/** Shares one answer among all who ask with the same key. A failure is not kept. */
export function createMemo<T>(): (key: string, ask: () => Promise<T>) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (key, ask) => {
    const known = answers.get(key);
    if (known) return known;
    const answer = ask();
    answers.set(key, answer);
    answer.catch(() => answers.delete(key));
    return answer;
  };
}

/** Asks on the first call, and again only after a failure. */
export function once<T>(ask: () => Promise<T>): () => Promise<T> {
  const memo = createMemo<T>();
  return () => memo("", ask);
}
