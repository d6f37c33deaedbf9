import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { locateAsset } from "@stemcode/core/system/assets";
import { writeAtomic } from "@stemcode/core/system/atomic-write";
import { findInstallation, parseJsonc } from "@stemcode/core/settings";
import { readUserFile } from "@stemcode/core/system/read-text";
import { StemError } from "@stemcode/core/base/errors";
import { parseSubcommand } from "../subcommand.ts";
import { addEntry, removeEntry } from "./agent-entry.ts";
import { addLauncher, planLauncher, removeLauncher } from "./launcher.ts";

const USAGE = `Usage: stemcode install zed|jetbrains|desktop [--remove] [--file PATH]

  zed, jetbrains   Add StemCode to the editor's agents
  desktop          Add a launcher for \`stemcode desktop\`
  --remove         Undo that
  --file PATH      The editor's settings file, if it is not in the usual place
`;

interface Editor {
  findFile(env: NodeJS.ProcessEnv): string;
  fields: object;
  /** Whether its file is for agents alone, and so keeps an empty `agent_servers`. */
  needsServers: boolean;
  next: string;
}

const EDITORS = new Map<string, Editor>([
  [
    "zed",
    {
      findFile(env) {
        if (process.platform === "win32" && env.APPDATA) return join(env.APPDATA, "Zed/settings.json");
        const configured = process.platform !== "darwin" && env.XDG_CONFIG_HOME;
        return join(configured || join(homedir(), ".config"), "zed/settings.json");
      },
      fields: { type: "custom" },
      needsServers: false,
      next: "In Zed's agent panel, press + and choose StemCode.",
    },
  ],
  [
    "jetbrains",
    {
      findFile: () => join(homedir(), ".jetbrains/acp.json"),
      fields: {},
      needsServers: true,
      next: "In the IDE's AI Chat, choose StemCode from the list of agents.",
    },
  ],
]);

export async function runInstall(args: string[]): Promise<number> {
  const options = { remove: { type: "boolean" }, file: { type: "string" } } as const;
  const { values, positionals } = await parseSubcommand(args, { usage: USAGE, mostWords: 1 }, options);
  const target = positionals.join(" ").toLowerCase();
  const editor = EDITORS.get(target);
  const installation = findInstallation();
  // This version's own folder goes some time after an update.
  const command =
    installation.kind === "installer"
      ? [installation.launcher]
      : [findLastingNode(), locateAsset("stemcode.js")];
  let report: string;
  if (editor) {
    const path = resolve(values.file ?? editor.findFile(process.env));
    report = await editSettings(editor, path, values.remove ? undefined : command);
  } else if (target === "desktop" && !values.file) {
    const launcher = planLauncher([...command, "desktop"], process.platform, process.env);
    if (!values.remove) report = await addLauncher(launcher).then(() => `Added ${launcher.path}.`);
    else report = `${(await removeLauncher(launcher)) ? "Removed" : "There is no"} ${launcher.path}.`;
  } else throw new StemError("usage", `${USAGE}\nTo send this as a prompt, use -p.`);
  process.stdout.write(`${report}\n`);
  return 0;
}

/** Adds the entry, or without a command removes it, and says what happened. */
async function editSettings(editor: Editor, path: string, command?: string[]): Promise<string> {
  const checked = readUserFile(path);
  parseJsonc(checked ?? "", path);
  const original = checked === undefined ? "" : readFileSync(path, "utf8");
  const mark = original.startsWith("\ufeff") ? "\ufeff" : "";
  const before = original.slice(mark.length);
  const after = command
    ? addEntry(before, { ...editor.fields, command: command[0], args: [...command.slice(1), "--acp"] }, path)
    : removeEntry(before, path, !editor.needsServers);
  if (after !== before) await writeAtomic(path, mark + after);
  if (!command) return after === before ? `StemCode is not in ${path}.` : `Removed StemCode from ${path}.`;
  return `${after === before ? "StemCode is already in" : "Added StemCode to"} ${path}.\n${editor.next}`;
}

/** A package manager's link to this Node, if there is one: it outlasts an upgrade, and the versioned path does not. */
function findLastingNode(): string {
  const links = ["/opt/homebrew/bin/node", "/home/linuxbrew/.linuxbrew/bin/node", "/usr/local/bin/node"];
  return (
    links.find((link) => existsSync(link) && realpathSync(link) === process.execPath) ?? process.execPath
  );
}
