import { SANDBOX_MODES } from "@stemcode/core/settings";
import { StemError } from "@stemcode/core/base/errors";
import { PERMISSION_MODES } from "@stemcode/core/protocol/permission-modes";
import { OPTIONS } from "./arguments.ts";

const USAGE = `Usage: stemcode completions bash|zsh|fish

  bash  in ~/.bashrc:                   source <(stemcode completions bash)
  zsh   in ~/.zshrc, after compinit:    source <(stemcode completions zsh)
  fish  in ~/.config/fish/config.fish:  stemcode completions fish | source
`;

const VALUES: Record<string, readonly string[] | undefined> = {
  profile: ["build", "plan", "review"],
  thinking: ["on", "off"],
  "sandbox-mode": SANDBOX_MODES,
  "permission-mode": PERMISSION_MODES,
};
const FOLDER = "cwd";

const options = Object.entries(OPTIONS).map(([name, { type }]) => ({
  name,
  takesValue: type === "string",
  values: VALUES[name]?.join(" ") ?? "",
}));

const SCRIPTS: Record<string, (subcommands: string) => string> = {
  bash: (subcommands) => `_stemcode() {
  local word=\${COMP_WORDS[COMP_CWORD]} choices
  case \${COMP_WORDS[COMP_CWORD-1]} in
    --${FOLDER}) compopt -o dirnames; return ;;
${options.flatMap(({ name, takesValue, values }) => (takesValue && name !== FOLDER ? `    --${name}) choices="${values}" ;;` : [])).join("\n")}
    *) choices="${options.map(({ name }) => `--${name}`).join(" ")}"; [ "$COMP_CWORD" = 1 ] && choices="$choices ${subcommands}" ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -F _stemcode stemcode`,

  zsh: (subcommands) => `#compdef stemcode
_stemcode() {
  _arguments \\
${options.map(({ name, takesValue, values }) => `    '--${name}${takesValue ? `:${name}:${name === FOLDER ? "_files -/" : values ? `(${values})` : " "}` : ""}' \\`).join("\n")}
    '1:subcommand:(${subcommands})'
}
compdef _stemcode stemcode`,

  fish: (subcommands) =>
    [
      `-f -n __fish_use_subcommand -a "${subcommands}"`,
      ...options.map(
        ({ name, takesValue, values }) =>
          `-l ${name}${takesValue ? ` -x -a "${name === FOLDER ? "(__fish_complete_directories)" : values}"` : ""}`,
      ),
    ]
      .map((rule) => `complete -c stemcode ${rule}`)
      .join("\n"),
};

/** `stemcode completions SHELL`: prints the script, made from the options and subcommands as they are. */
export async function runCompletions(
  [shell = "", ...rest]: string[],
  subcommands: string[],
): Promise<number> {
  const script = Object.hasOwn(SCRIPTS, shell) && rest.length === 0 ? SCRIPTS[shell] : undefined;
  if (!script && shell !== "--help" && shell !== "-h") throw new StemError("usage", USAGE.trimEnd());
  process.stdout.write(script ? `${script(subcommands.join(" "))}\n` : USAGE);
  return 0;
}
