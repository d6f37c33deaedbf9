import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readPrompt } from "../../system/assets.ts";
import { explainWriteError, writeAtomic } from "../../system/atomic-write.ts";
import { readUserFile } from "../../system/read-text.ts";
import type { WorkspaceContext } from "../../executor/context.ts";
import { StemError } from "../../base/errors.ts";
import { BUDGET_FILE, PRIVATE_IGNORE } from "../../providers/budget/source.ts";
import { LESSONS_FILE } from "../../workspace/memory/lessons.ts";
import { createTemplate, MEMORY_NAMES } from "../../workspace/memory/team-memory.ts";
import { findIgnoringCase, locateOwnFile } from "../../workspace/project-file.ts";
import type { WorkspaceRun } from "../define.ts";

// It sets nothing, so it needs no trust and overrides none of a user's own settings.
const SETTINGS = `// Settings for everyone who works here. For example:
//
//   "Application": {
//     "Permissions": { "shell": { "allow": { "commands": ["npm test"] } } },
//     "Hooks": { "rules": [{ "event": "after_task_complete", "command": "npm run lint" }] }
//   },
//   "mcpServers": { "docs": { "url": "https://docs.example.com/mcp" } }
{
  "version": 1
}
`;

const IGNORED = `cache/\nlogs/\n${BUDGET_FILE}*\n`;

/** Contents by path. A path that ends in a slash is a folder. */
type Files = Record<string, string>;

const listBasics = (): Files => ({
  "agent-profile.json": SETTINGS,
  "README.md": `${readPrompt("init-readme")}\n`,
  ".gitignore": IGNORED,
  ".stemcodeignore":
    "# Files that the agent never sees, in gitignore syntax. Paths start at the top of the project.\n",
});

const PARTS: Record<string, { description: string; list(): Files }> = {
  agents: {
    description: "An example subagent",
    list: () => ({ "agents/code-reviewer.md": `${readPrompt("init-agent")}\n` }),
  },
  skills: {
    description: "An example skill",
    list: () => ({ "skills/fix-bug/SKILL.md": `${readPrompt("init-skill")}\n` }),
  },
  memory: {
    description: "Templates for team memory",
    list: () => Object.fromEntries(MEMORY_NAMES.map((name) => [`memory/${name}.md`, createTemplate(name)])),
  },
  lessons: { description: "An empty list of lessons", list: () => ({ [LESSONS_FILE]: "" }) },
  local: { description: "Folders for the cache and logs", list: () => ({ "cache/": "", "logs/": "" }) },
};

const PRESETS = [
  {
    value: "recommended",
    label: "Recommended",
    description: "Settings, an example subagent and skill, and team memory",
  },
  { value: "minimal", label: "Minimal", description: "Settings and ignore files" },
  { value: "custom", label: "Custom", description: "Choose the parts" },
];

/** Undefined when the user dismissed the choice. */
async function chooseParts(
  argument: string,
  { frontend }: WorkspaceContext,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const names = Object.keys(PARTS);
  const [given, ...listed] = argument.toLowerCase().split(/[\s,]+/);
  const question = { message: "What should /init create?", options: PRESETS, default: "recommended" };
  const preset = given || (frontend.attended ? (await frontend.ask(question, signal))?.[0] : "recommended");
  const usage = new StemError(
    "usage",
    `Use /init recommended, /init minimal, or /init custom with any of ${names.join(", ")}.`,
  );
  if (preset === undefined) return undefined;
  if (preset === "recommended" || preset === "minimal") return preset === "minimal" ? [] : names;
  if (preset !== "custom" || listed.some((name) => !names.includes(name))) throw usage;
  if (listed.length > 0) return listed;
  if (!frontend.attended) throw usage;
  const options = Object.entries(PARTS).map(([value, { description }]) => ({
    value,
    label: value,
    description,
  }));
  return frontend.ask({ message: "Which parts, besides the settings?", options, multiple: true }, signal);
}

/** Turns the `.gitignore` that `/budget local` made into the team's. False if there is no such file. */
async function adoptIgnoreFile({ paths }: WorkspaceContext): Promise<boolean> {
  const rules = readUserFile(join(paths.root, ".stemcode", ".gitignore"));
  if (!rules?.startsWith(`${PRIVATE_IGNORE}${BUDGET_FILE}*\n`)) return false;
  const added = rules.split("\n").slice(2).join("\n");
  await writeAtomic(locateOwnFile(paths, ".gitignore"), IGNORED + added);
  return true;
}

export const runInit: WorkspaceRun = async (argument, context, signal) => {
  const { paths } = context;
  const parts = await chooseParts(argument, context, signal);
  if (!parts) return { message: "Nothing was created. `/init recommended` creates the usual files." };
  const files = Object.entries<string>(
    Object.assign(listBasics(), ...parts.map((name) => PARTS[name]?.list())),
  );
  const missing = files
    .filter(([name]) => !findIgnoringCase(join(paths.root, ".stemcode", name)))
    .map(([name, text]) => ({ name, text, path: locateOwnFile(paths, name.replace(/\/$/, "")) }));
  for (const { name, text, path } of missing) {
    try {
      await mkdir(name.endsWith("/") ? path : dirname(path), { recursive: true });
      if (!name.endsWith("/")) await writeFile(path, text, { flag: "wx" });
    } catch (error) {
      throw explainWriteError(path, error);
    }
  }
  const names = [
    ...((await adoptIgnoreFile(context)) ? [".gitignore"] : []),
    ...missing.map(({ name }) => name),
  ];
  if (names.length === 0) return { message: "Everything is already in `.stemcode`, and was left as it is." };
  const rows = names.map((name) => `- \`.stemcode/${name}\``).join("\n");
  const kept = names.length < files.length ? " What was already there is unchanged." : "";
  return { message: `Created:\n\n${rows}\n\n\`.stemcode/README.md\` says what each is for.${kept}` };
};
