// Git's ignore rules, applied without starting git.
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { readSmallFile } from "../../system/look-up.ts";
import { findRepository, type Repository } from "../git/repository.ts";
import { readGit } from "../git/run-git.ts";

/** The ignore files that apply in a folder, nearest first. A `base` ends in a separator. */
export type Rules = readonly { base: string; matcher: Ignore }[];

/** Ignored even where no `.gitignore` says so. */
const GENERATED = new Set(["node_modules", ".venv", "__pycache__"]);

/** The rules inside a folder, given its `.gitignore`. A repository starts afresh. */
export function extendRules(outer: Rules, folder: string, text: string, repository?: Repository): Rules {
  const exclude = repository ? readSmallFile(join(repository.commonDir, "info", "exclude")) : "";
  const inherited = repository ? [] : outer;
  if (!text && !exclude) return inherited;
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(exclude).add(text);
  return [{ base: join(folder, sep), matcher }, ...inherited];
}

export function readIgnoreFile(folder: string): string {
  return readSmallFile(join(folder, ".gitignore"));
}

/** Whether a `.gitignore` ignores the whole folder that it is in. */
export function ignoresEverything(text: string): boolean {
  return /^\*\s*$/m.test(text) && !/^!/m.test(text);
}

/** The user's own ignore file, which git and ripgrep apply everywhere. */
export async function readUserIgnores(cwd: string, signal?: AbortSignal): Promise<string> {
  const named = await readGit(["config", "--path", "core.excludesFile"], { cwd, signal }).catch(() => {});
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
  return readSmallFile(resolve(cwd, named ?? usual));
}

/** Undefined when no rule speaks of the path. */
export function isIgnored(rules: Rules, path: string, isFolder: boolean): boolean | undefined {
  for (const { base, matcher } of rules) {
    const name = path.slice(base.length).replaceAll(sep, "/");
    const { ignored, unignored } = matcher.test(isFolder ? `${name}/` : name);
    if (ignored || unignored) return ignored;
  }
  return undefined;
}

export function isIgnoredFolder(rules: Rules, folder: string): boolean {
  return isIgnored(rules, folder, true) ?? GENERATED.has(basename(folder));
}

/** The rules that reach a workspace from the repository around it. None, if they ignore the workspace itself. */
export function findOuterRules(root: string): Rules {
  const repository = findRepository(root);
  if (!repository || repository.top === root) return [];
  const inside = (folder: string): Rules =>
    folder === repository.top
      ? extendRules([], folder, readIgnoreFile(folder), repository)
      : extendRules(inside(dirname(folder)), folder, readIgnoreFile(folder));
  const rules = inside(dirname(root));
  return isIgnoredFolder(rules, root) ? [] : rules;
}
