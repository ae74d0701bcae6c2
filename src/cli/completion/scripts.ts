/** Each script holds the whole command tree, so that pressing Tab starts no program. */
import type { Node, Word } from "./tree.ts";

const names = (words: Word[]): string => words.map(({ name }) => name).join(" ");
const pathsOf = (nodes: Node[]): string[] => nodes.map(({ path }) => path).filter(Boolean);
const valued = (nodes: Node[]) =>
  nodes.flatMap(({ path, flags }) => flags.filter(({ takesValue }) => takesValue).map((flag) => ({ path, ...flag })));

/** For bash and zsh alike: sets `offer` from `typed`, `previous` and `current`. An empty one means files. */
function offer(nodes: Node[]): string {
  const choices = valued(nodes).filter(({ choices }) => choices.length > 0);
  const free = new Set(valued(nodes).map(({ name }) => `*" ${name}"`));
  return `  local at="" offer="" word
  for word in "\${typed[@]}"; do
    case "$at/$word" in ${pathsOf(nodes).join("|")}) at="$at/$word" ;; esac
  done
  case "$at $previous" in
${choices.map(({ path, name, choices }) => `    "${path} ${name}") offer="${choices.join(" ")}" ;;`).join("\n")}
    ${[...free].join("|")}) ;;
    *)
      case "$at $current" in
${nodes.map(({ path, flags }) => `        "${path} -"*) offer="${names(flags)}" ;;`).join("\n")}
${nodes.flatMap(({ path, words }) => (words.length > 0 ? `        "${path} "*) offer="${names(words)}" ;;` : [])).join("\n")}
      esac ;;
  esac`;
}

function bash(nodes: Node[]): string {
  return `_leadline() {
  local current="\${COMP_WORDS[COMP_CWORD]}" previous="\${COMP_WORDS[COMP_CWORD-1]}"
  local typed=("\${COMP_WORDS[@]:1:COMP_CWORD-1}")
  # bash splits --flag=value into three words.
  if [[ $current == "=" ]]; then current=""; elif [[ $previous == "=" ]]; then previous="\${COMP_WORDS[COMP_CWORD-2]}"; fi
${offer(nodes)}
  COMPREPLY=($(compgen -W "$offer" -- "$current"))
}
complete -o default -F _leadline leadline kubectl-leadline
`;
}

function zsh(nodes: Node[]): string {
  return `#compdef leadline kubectl-leadline
_leadline() {
  local current="\${words[CURRENT]}" previous="\${words[CURRENT-1]}"
  local -a typed
  typed=("\${(@)words[2,CURRENT-1]}")
${offer(nodes)}
  if [[ -n $offer ]]; then compadd -- \${=offer}; else _files; fi
}
if [[ \${funcstack[1]} == _leadline ]]; then _leadline "$@"; else compdef _leadline leadline kubectl-leadline; fi
`;
}

function fish(nodes: Node[]): string {
  const quoted = (text: string): string => `'${text.replace(/[\\']/g, "\\$&")}'`;
  const lines = nodes.flatMap(({ path, words, flags }) => {
    const start = `complete -c leadline -n '__leadline_at "${path}"'`;
    return [
      ...words.map(({ name, description }) => `${start} -f -a ${name} -d ${quoted(description)}`),
      ...flags.map(({ name, description, takesValue, choices }) => {
        const value = choices.length > 0 ? ` -x -a ${quoted(choices.join(" "))}` : takesValue ? " -r" : "";
        return `${start} ${name.replace(/^--?/, (dashes) => (dashes === "--" ? "-l " : "-s "))}${value} -d ${quoted(description)}`;
      }),
    ];
  });
  return `function __leadline_at
    set -l at ""
    for word in (commandline -opc)[2..-1]
        contains -- "$at/$word" ${pathsOf(nodes).join(" ")}; and set at "$at/$word"
    end
    test "$at" = "$argv[1]"
end
${lines.join("\n")}
complete -c kubectl-leadline -w leadline
`;
}

function powershell(nodes: Node[]): string {
  const entries = [
    ...nodes.flatMap(({ path, words, flags }) => [
      [path, names(words)],
      [`${path} -`, names(flags)],
    ]),
    ...valued(nodes).map(({ path, name, choices }) => [`${path} ${name}`, choices.join(" ")]),
  ];
  return `Register-ArgumentCompleter -Native -CommandName leadline, kubectl-leadline -ScriptBlock {
    param($current, $command, $cursor)
    $offers = @{
${entries.map(([key, words]) => `        '${key}' = '${words}'`).join("\n")}
    }
    $at = ''
    $previous = ''
    foreach ($element in $command.CommandElements | Select-Object -Skip 1) {
        if ($element.Extent.EndOffset -ge $cursor) { break }
        $previous = $element.Extent.Text
        if ($offers.ContainsKey("$at/$previous")) { $at = "$at/$previous" }
    }
    $key = if ($previous -ne '-' -and $offers.ContainsKey("$at $previous")) { "$at $previous" }
        elseif ($current.StartsWith('-')) { "$at -" }
        else { $at }
    $offers[$key].Split(' ') | Where-Object { $_ -and $_.StartsWith($current) } |
        ForEach-Object { [System.Management.Automation.CompletionResult]::new($_) }
}
`;
}

export const SCRIPTS = { bash, zsh, fish, powershell };
