// Some commands write at the top of a repository or package workspace, whichever of its folders they run in. If the
// sandbox let them write only that folder, they would be left half done.
import { existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { readSmallFile } from "../../system/look-up.ts";
import { findRepository } from "../../workspace/git/repository.ts";
import { isWithin } from "../../workspace/path-policy.ts";
import type { NeededRoot } from "../command-plan.ts";
import { hasOption, listOperands, oneOf } from "../syntax/arguments.ts";
import type { Word } from "../syntax/script.ts";
import type { GitCommand } from "./git-commands.ts";

type Tool = "git" | "node" | "pnpm" | "cargo" | "uv" | "go";

/** A command that may write above the folder that it runs in. */
export interface OuterWrite {
  tool: Tool;
  /** Such as `git switch`. */
  command: string;
  /** The folders that it may run in. */
  folders: string[];
}

/** Any other subcommand, such as an alias, may check out files anywhere. */
const staysLocal =
  oneOf(`add commit branch tag fetch push remote config notes gc prune repack reflog update-ref
  update-index symbolic-ref init clone clean rm mv apply worktree fsck hash-object write-tree commit-tree bundle
  pack-refs lfs maintenance replace`);
const installsPackages =
  oneOf(`install i ci add remove rm uninstall un update up upgrade dedupe prune link unlink
  rebuild install-test it`);
const leavesCargoAlone = oneOf("fmt help version search install uninstall login logout locate-project");
const syncsUv = oneOf("sync add remove lock run tree export build");

/** Takes a command's arguments, or what was read of a git command. */
export function findOuterWrite(
  name: string,
  args: Word[],
  git?: GitCommand,
): Omit<OuterWrite, "folders"> | undefined {
  const [action = "", second] = listOperands(args, /^(-[CFw]|--(filter|workspace|package))$/)
    .map(({ text }) => text)
    .filter((text) => !text.startsWith("+"));
  const has = (letters: string, ...names: string[]) => hasOption(args, letters, ...names);
  const when = (condition: boolean, tool: Tool, command = `${name} ${action}`.trim()) =>
    condition ? { tool, command } : undefined;
  if (git) return when(git.effect !== "read" && checksOutEverywhere(git), "git", `git ${git.subcommand}`);
  if (args.some(({ text }) => /^--(help|version|dry-run)$/.test(text))) return undefined;
  switch (name) {
    case "npm":
    case "bun":
    case "yarn":
    case "pnpm": {
      const alone = args.some(({ text }) =>
        /^(-g|--(global|prefix(=.*)?|no-workspaces|workspaces=false|ignore-workspace))$/.test(text),
      );
      const installs = installsPackages(action) || (name === "yarn" && action === "" && !has("v"));
      return when(installs && !alone, name === "pnpm" ? "pnpm" : "node");
    }
    case "cargo":
      return when(action !== "" && !leavesCargoAlone(action), "cargo");
    case "uv":
      return when(
        syncsUv(action) && !args.some(({ text }) => /^--(no-project|no-sync|script)$/.test(text)),
        "uv",
      );
    case "go":
      return when(
        action === "get" || (action === "work" && second !== "init") || second === "download",
        "go",
      );
    default:
      return undefined;
  }
}

function checksOutEverywhere({ subcommand, args }: GitCommand): boolean {
  const has = (letters: string, ...names: string[]) => hasOption(args, letters, ...names);
  const operands = listOperands(args, /^(-[ms]|--(message|source))$/);
  const dashes = args.findIndex(({ text }) => text === "--");
  const paths = dashes < 0 ? [] : args.slice(dashes + 1);
  const areBelow = (words: Word[]) =>
    words.length > 0 && words.every(({ text }) => !/^[:/$`~]|(^|[\\/])\.\.([\\/]|$)/.test(text));
  const onlyNamesBranch = operands.length === 1 && !has("f", "force", "discard-changes");
  switch (subcommand) {
    case "switch":
      return !(has("cC", "create") && onlyNamesBranch);
    case "checkout":
      return !((has("bB") && onlyNamesBranch) || areBelow(paths) || operands.at(-1)?.text === ".");
    case "restore":
      return !areBelow(operands) && !(has("S", "staged") && !has("W", "worktree"));
    case "reset":
      return has("", "hard", "merge", "keep");
    case "stash":
      return !/^(drop|clear|create|store)$/.test(args[0]?.text ?? "") && !areBelow(paths);
    default:
      return !staysLocal(subcommand);
  }
}

const NAMES: Record<Tool, string> = {
  git: "repository",
  node: "package workspace",
  pnpm: "pnpm workspace",
  cargo: "Cargo workspace",
  uv: "uv workspace",
  go: "Go workspace",
};

/** The outermost folder around the workspace that these commands write in. */
export async function findNeededRoot(
  writes: OuterWrite[],
  roots: readonly string[],
): Promise<NeededRoot | undefined> {
  const isInside = (path: string) => roots.some((root) => isWithin(root, path));
  let needed: NeededRoot | undefined;
  for (const { tool, command, folders } of writes) {
    for (const folder of folders) {
      const path = tool === "git" ? findRepository(folder)?.top : await findWorkspaceTop(tool, folder);
      if (!path || isInside(path) || !roots.some((root) => isWithin(path, root))) continue;
      if (!needed || isWithin(path, needed.path)) needed = { path, command, kind: NAMES[tool] };
    }
  }
  return needed;
}

function* upwards(folder: string): Generator<string> {
  for (let at = folder, last = ""; at !== last; [last, at] = [at, dirname(at)]) yield at;
}

/** Looks for it as the tool itself does. */
async function findWorkspaceTop(tool: Exclude<Tool, "git">, start: string): Promise<string | undefined> {
  const folders = [...upwards(start)];
  const nearest = (file: string) => folders.find((folder) => existsSync(join(folder, file)));
  if (tool === "pnpm") return nearest("pnpm-workspace.yaml");
  if (tool === "go") return nearest("go.work");
  const manifest = { node: "package.json", cargo: "Cargo.toml", uv: "pyproject.toml" }[tool];
  const member = nearest(manifest);
  for (const folder of member ? upwards(member) : []) {
    const patterns = listMembers(tool, readSmallFile(join(folder, manifest)));
    if (!patterns) continue;
    const name = relative(folder, member ?? folder).replaceAll(sep, "/");
    const { minimatch } = await import("minimatch");
    const last = patterns.findLast((pattern) => minimatch(name, pattern.replace(/^!?(\.\/)?|\/$/g, "")));
    if (name === "" || (last !== undefined && !last.startsWith("!"))) return folder;
  }
  return member;
}

/** Globs for a workspace's members, with `!` before those that it excludes. Undefined if it declares no workspace. */
function listMembers(tool: "node" | "cargo" | "uv", manifest: string): string[] | undefined {
  if (tool === "node") {
    try {
      const { workspaces } = JSON.parse(manifest) as { workspaces?: string[] & { packages?: string[] } };
      return (workspaces?.packages ?? workspaces)?.map(String);
    } catch {
      return undefined; // The package manager will say what is wrong with it.
    }
  }
  const header = tool === "cargo" ? /^\s*\[workspace[\].]/m : /^\s*\[tool\.uv\.workspace\]/m;
  const start = manifest.search(header);
  if (start < 0) return undefined;
  const list = (key: string) => {
    const items = new RegExp(`^\\s*${key}\\s*=\\s*\\[([^\\]]*)`, "m").exec(manifest.slice(start))?.[1] ?? "";
    return [...items.matchAll(/["']([^"']+)["']/g)].map(([, item = ""]) => item);
  };
  // Cargo also takes in the packages that its members depend on by path.
  return [
    ...(tool === "cargo" ? ["**"] : list("members")),
    ...list("exclude").flatMap((item) => [`!${item}`, `!${item}/**`]),
  ];
}
