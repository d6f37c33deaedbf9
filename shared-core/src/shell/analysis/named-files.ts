// Which changes a command line accounts for. Any other that a scan finds could be somebody else's.
import { basename, dirname, resolve } from "node:path";
import { matchesWildcard } from "../../base/wildcard.ts";
import type { NamesChange } from "../../workspace/journal/attribution.ts";
import type { Change } from "../../workspace/journal/version.ts";
import { isWithin } from "../../workspace/path-policy.ts";
import type { CommandPart, CommandPlan } from "../command-plan.ts";

/** What package managers write. The manifest changes only when the command names a package, or makes a project. */
const PACKAGE_FILES: { program: RegExp; locks: RegExp; manifest: RegExp }[] = [
  {
    program: /^(npm|pnpm|yarn|bun)$/,
    locks: /^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
    manifest: /^package\.json$/,
  },
  { program: /^cargo$/, locks: /^Cargo\.lock$/, manifest: /^Cargo\.toml$/ },
  { program: /^go$/, locks: /^go\.(work\.)?sum$/, manifest: /^go\.mod$/ },
  { program: /^(uv|poetry|pdm)$/, locks: /^(uv|poetry|pdm)\.lock$/, manifest: /^pyproject\.toml$/ },
  { program: /^pipenv$/, locks: /^Pipfile\.lock$/, manifest: /^Pipfile$/ },
  { program: /^bundler?$/, locks: /^Gemfile\.lock$/, manifest: /^Gemfile$/ },
  { program: /^composer$/, locks: /^composer\.lock$/, manifest: /^composer\.json$/ },
  { program: /^dotnet$/, locks: /^packages\.lock\.json$/, manifest: /\.(cs|fs|vb)proj$/ },
  { program: /^(dart|flutter)$/, locks: /^pubspec\.lock$/, manifest: /^pubspec\.yaml$/ },
];
const CHANGES_MANIFEST =
  /^(init|(i|install|add|remove|rm|uninstall|update|upgrade|require|get|mod|pub|pkg|version) .+)$/;

/** These only read their first operand, and test runners read them all. People save such files while they run. */
const INTERPRETER = /^(node|deno|tsx|python[\d.]*|ruby|php|(ba|z)?sh|pwsh)$/;
const TEST_RUNNER = /^(--)?(test|pytest|unittest|jest|vitest|mocha|rspec|phpunit)$/;
const FORMATTER = /fmt|format|prettier|^(black|isort|ruff|biome|rubocop|pre-commit|(--|.*:)?fix)$/;

const programOf = ({ words: [program = ""] }: CommandPart) => basename(program).replace(/\.(exe|cmd)$/i, "");
const operandsOf = ({ words }: CommandPart) => words.slice(1).filter((word) => !word.startsWith("-"));

/** `*` stands for part of one name, as in the shell. */
function matchesPath(pattern: string, path: string): boolean {
  if (!pattern.includes("*")) return pattern === path;
  return matchesWildcard(basename(pattern), basename(path)) && matchesPath(dirname(pattern), dirname(path));
}

/** The arguments that could be files which the program writes. */
function listTargets(part: CommandPart): string[] {
  const [program, args] = [programOf(part), part.words.slice(1)];
  if (
    TEST_RUNNER.test(program) ||
    (!part.destroys && args.slice(0, 2).some((word) => TEST_RUNNER.test(word)))
  )
    return [];
  if (program === "git" && /^(add|commit)$/.test(operandsOf(part)[0] ?? "")) return [];
  const script = INTERPRETER.test(program) ? operandsOf(part)[0] : undefined;
  return args.filter((word) => word !== script).map((word) => word.replace(/^(--?[\w-]+|of)=/, ""));
}

function describePart(part: CommandPart, folders: string[]): NamesChange {
  const program = programOf(part);
  const targets = listTargets(part).flatMap((word) => folders.map((folder) => resolve(folder, word)));
  const written = part.uses.filter(({ access }) => access === "write").map(({ path }) => path);
  const removed = part.uses.filter(({ access }) => access === "delete").map(({ path }) => path);
  const movesFolders =
    /^(mv|cp|rsync)$/.test(program) || (program === "git" && /^(mv|rm)$/.test(part.words[1] ?? ""));
  const packages = PACKAGE_FILES.find((known) => known.program.test(program));
  const changesManifest = CHANGES_MANIFEST.test(operandsOf(part).join(" "));
  const formats = part.words.slice(0, 4).some((word) => FORMATTER.test(basename(word)));

  const isBelow = (patterns: string[], path: string): boolean =>
    dirname(path) !== path &&
    (patterns.some((pattern) => matchesPath(pattern, path)) || isBelow(patterns, dirname(path)));
  const isInNamedFolder = ({ path, before, after }: Change) =>
    after.kind === "absent"
      ? removed.some((folder) => isWithin(folder, path)) || (movesFolders && isBelow(targets, path))
      : movesFolders && before.kind === "absent" && isBelow(program === "git" ? targets : written, path);

  return (change, isAgents) =>
    written.includes(change.path) ||
    targets.some((pattern) => matchesPath(pattern, change.path)) ||
    isInNamedFolder(change) ||
    (formats && isAgents) ||
    packages?.locks.test(basename(change.path)) === true ||
    (changesManifest && packages?.manifest.test(basename(change.path)) === true);
}

/** Without a plan it is a hook or an outside tool, which often formats what the agent has just written. */
export function findNamedFiles(plan: CommandPlan | undefined): NamesChange {
  if (!plan) return (_, isAgents) => isAgents;
  const { parts, cwd } = plan;
  const folders = [cwd];
  const tests: NamesChange[] = [];
  for (const part of parts) {
    if (/^(cd|pushd)$/.test(programOf(part)))
      folders.push(resolve(folders.at(-1) ?? cwd, operandsOf(part)[0] ?? "."));
    else if (part.role !== "inspection") tests.push(describePart(part, [...folders]));
  }
  return (change, isAgents) => tests.some((test) => test(change, isAgents));
}
