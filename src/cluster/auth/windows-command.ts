import { statSync } from "node:fs";
import { win32 } from "node:path";
import { LeadlineError } from "../../object/problem.ts";

export interface Invocation {
  file: string;
  args: string[];
  /** The arguments are already quoted. */
  verbatim?: boolean;
}

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

/**
 * How to start a command on Windows, where Node neither tries `PATHEXT` nor runs a batch file. The current folder is
 * never searched: it may be a checkout of someone else's code.
 */
export function windowsInvocation(
  command: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  exists = isFile,
): Invocation {
  const endings = (env.PATHEXT || ".COM;.EXE;.BAT;.CMD").toLowerCase().split(";").filter(Boolean);
  const folders = (env.PATH ?? "").split(";").map((folder) => folder.replaceAll('"', ""));
  const stems = win32.isAbsolute(command)
    ? [command]
    : folders.filter((folder) => win32.isAbsolute(folder)).map((folder) => win32.join(folder, command));
  const file = stems
    .flatMap((stem) => [...(win32.extname(stem) ? [stem] : []), ...endings.map((ending) => stem + ending)])
    .find((candidate) => exists(candidate));
  if (!file) throw Object.assign(new Error(`${command} was not found`), { code: "ENOENT" });
  if (!/\.(cmd|bat)$/i.test(file)) return { file, args };
  return {
    file: env.COMSPEC || win32.join(env.SYSTEMROOT || "C:\\Windows", "System32", "cmd.exe"),
    args: ["/d", "/e:on", "/v:off", "/s", "/c", `"${[file, ...args].map(quoteForBatch).join(" ")}"`],
    verbatim: true,
  };
}

/**
 * Inside quotes cmd.exe acts only on `"` and `%`, however often a batch file passes its arguments on. A quote is
 * doubled, and a percent sign is followed by an empty substring of `%cd%`, so that no variable's name can form.
 */
function quoteForBatch(argument: string): string {
  if (/^[\w./:@+-]+$/.test(argument)) return argument;
  if (/[\r\n]/.test(argument)) {
    const message = "A credential plugin that is a batch file cannot take an argument with a line break.";
    throw new LeadlineError({ code: "credentials", message });
  }
  const escaped = argument
    .replace(/(\\+)(?="|$)/g, "$1$1")
    .replaceAll('"', '""')
    .replaceAll("%", "%%cd:~,%");
  return `"${escaped}"`;
}
