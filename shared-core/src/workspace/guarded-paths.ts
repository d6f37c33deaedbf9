import { join, relative, resolve } from "node:path";
import { orUndefined } from "../base/fallible.ts";
import { readSmallFile } from "../system/look-up.ts";
import { findRepository } from "./git/repository.ts";
import { followLinks, IGNORE_FILES, isWithin, type PathPolicy } from "./path-policy.ts";

const GOVERNING = [".stemcode", ".vscode", ".husky", ".githooks"];
// Windows drops trailing dots and spaces from a name, and it and macOS ignore case.
const GOVERNING_NAME = /(^|\/)\.(stemcode(ignore)?|vscode|husky|githooks)[. ]*(\/|$)/i;
const MEMORY_NAME = /^\.stemcode[. ]*\/memory[. ]*(\/|$)/i;

/** Whether every later session reads this file as instructions. It is edited like any other, but no mode covers that. */
export const holdsInstructions = (path: string): boolean => /(^|[\\/])AGENTS\.md[. ]*$/i.test(path);

/** The resolved folders whose files govern the agent or run by themselves. They need not exist. */
export function listGoverning(paths: PathPolicy): string[] {
  const names = [...GOVERNING, ".stemcode/agent-profile.json", ...IGNORE_FILES, ".stemcode/agents"];
  const found = paths.roots.flatMap((root) => {
    const repository = findRepository(root);
    const own = names.map((name) => join(root, name));
    if (!repository) return own;
    const hooks = /^\s*hookspath\s*=\s*"?(.+?)"?\s*$/im.exec(
      readSmallFile(join(repository.commonDir, "config")),
    );
    return hooks?.[1] ? [...own, resolve(repository.top, hooks[1])] : own;
  });
  // It fails where a file stands in place of one of its folders.
  const resolved = found.flatMap((path) => orUndefined(() => followLinks(path)) ?? []);
  return [...new Set(resolved)].filter((path) =>
    paths.roots.some((root) => root !== path && isWithin(root, path)),
  );
}

/** Whether a change to this resolved path needs more than an ordinary edit's approval. */
export function findGuard(paths: PathPolicy, path: string): "memory" | "governing" | undefined {
  const root = paths.roots.find((folder) => isWithin(folder, path));
  if (!root) return undefined;
  const name = relative(root, path).replaceAll("\\", "/");
  if (MEMORY_NAME.test(name)) return "memory";
  return GOVERNING_NAME.test(name) || listGoverning(paths).some((folder) => isWithin(folder, path))
    ? "governing"
    : undefined;
}
