export interface Style {
  color: boolean;
  /** The columns to wrap at. `Infinity` never wraps. */
  width: number;
}

/** How to write to a stream. A file or a pipe is not wrapped unless `COLUMNS` asks, so that a search finds whole lines. */
export function styleFor(stream: { isTTY?: boolean; columns?: number }, env = process.env): Style {
  const asked = Number(env.COLUMNS) > 0 ? Math.floor(Number(env.COLUMNS)) : undefined;
  const width = stream.isTTY ? stream.columns || asked || 80 : (asked ?? Infinity);
  if (env.FORCE_COLOR) return { color: !["0", "false"].includes(env.FORCE_COLOR), width };
  return { color: stream.isTTY === true && !env.NO_COLOR && env.TERM !== "dumb", width };
}
