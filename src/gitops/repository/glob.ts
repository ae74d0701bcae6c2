const PIECE = /\\(.)|\*\*\/|\*+|\?|\[[!^]?[^\]]+\]|[^]/g;

/**
 * A test for paths. Argo CD and Flux match them in two ways: in a `path`, `*` stops at a slash and `**` does not; in
 * `text`, as for git and a directory's `include`, a slash is like any other character.
 */
export function globMatcher(pattern: string, style: "path" | "text"): (path: string) => boolean {
  const any = style === "path" ? "[^/]" : ".";
  let braces = 0;
  const source = pattern.replace(PIECE, (piece, escaped?: string) => {
    if (piece === "**/") return style === "path" ? "(?:.*/)?" : ".*/";
    if (piece.startsWith("*")) return piece === "*" ? `${any}*` : ".*";
    if (piece === "?") return any;
    if (piece.startsWith("[") && piece.length > 1) return piece.replace(/^\[!/, "[^");
    if (piece === "{") braces++;
    if (piece === "}" && braces > 0) return braces-- ? ")" : "";
    if (piece === "{" || (piece === "," && braces > 0)) return piece === "{" ? "(?:" : "|";
    return (escaped ?? piece).replace(/[^\w]/g, "\\$&");
  });
  try {
    const expression = new RegExp(`^${source}$`, "s");
    return (path) => expression.test(path);
  } catch {
    return () => false; // Both controllers take a malformed pattern to match nothing.
  }
}

export function isGlob(path: string): boolean {
  return /[*?[]/.test(path);
}
