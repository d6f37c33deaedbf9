import type { Additions } from "../protocol/executor.ts";
import { escapeMarkdown } from "../protocol/markdown.ts";
import { type Command, FAMILIES } from "./command.ts";
import type { HostRules } from "./host.ts";

export function formatUsage({ name, hint }: Pick<Command, "name" | "hint">): string {
  return name.startsWith("!") ? `${name}${hint ?? ""}` : [`/${name}`, hint].filter(Boolean).join(" ");
}

export function createHelp(
  list: (additions: Additions, host: HostRules) => { commands: Command[]; problems: string[] },
): Command {
  return {
    name: "help",
    family: "General",
    description: "List the commands",
    side: "agent",
    async run(_, control) {
      const { commands, problems } = list(control.additions(), control.host);
      const sections = FAMILIES.flatMap((family) => {
        const rows = commands
          .filter((command) => command.family === family)
          .map(
            (command) =>
              `- \`${formatUsage(command)}\`: ${family === "Custom" ? escapeMarkdown(command.description) : command.description}`,
          );
        return rows.length > 0 ? [`**${family}**\n\n${rows.join("\n")}`] : [];
      });
      return {
        message: [...sections, "`@path` attaches a file to a message.", ...problems.map(escapeMarkdown)].join(
          "\n\n",
        ),
      };
    },
  };
}
