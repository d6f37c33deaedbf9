// The workspace in which a branch is reviewed: a scratch repository with the branch's files and the base's rules.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GitOptions, listTree, type Repository, type TreeEntry } from "@stemcode/core/workspace";
import { git, type Range } from "./git.ts";

/** What steers the reviewer or hides code from it, in any spelling that a file system could take for the same. */
const RULES = /(^|\/)((\.stemcode|\.agent)(\/|$)|(agents\.md|\.gitattributes|\.stemcodeignore)$)/iu;
const LINK = "120000";

/** Where the files under review are. */
export interface Workspace {
  root: string;
  /** The name under which the model finds the reviewed version of a file. */
  toModelPath(path: string): string;
  fromModelPath(path: string): string;
}

/** A link such as AGENTS.md → CLAUDE.md is followed inside the base, or it would lead into the branch. */
async function listRules(base: string, options: GitOptions): Promise<TreeEntry[]> {
  const rules: TreeEntry[] = [];
  for (const entry of await listTree(base, options)) {
    if (!RULES.test(entry.path)) continue;
    if (entry.mode !== LINK) {
      rules.push(entry);
      continue;
    }
    const input = `${base}:${entry.path}\n`;
    const target = await git(["cat-file", "--batch-check", "--follow-symlinks"], { ...options, input });
    const [id = "", type] = target.split(" ");
    if (type === "blob") rules.push({ ...entry, mode: "100644", id });
    const below = type === "tree" ? await listTree(id, options) : [];
    rules.push(...below.map((file) => ({ ...file, path: `${entry.path}/${file.path}` })));
  }
  return rules;
}

/** Fills the empty folder `root`. It borrows the repository's objects, and changes nothing in it. */
export async function createSnapshot(
  { commonDir }: Repository,
  { base, head }: Range,
  root: string,
  signal: AbortSignal,
): Promise<Workspace> {
  const options = { cwd: root, signal };
  const own = join(root, ".git");
  const format = head.length === 64 ? "sha256" : "sha1";
  await git(["init", "--quiet", "--template=", `--object-format=${format}`], options);
  mkdirSync(join(own, "objects/info"), { recursive: true });
  writeFileSync(join(own, "objects/info/alternates"), `${join(commonDir, "objects")}\n`);
  // Links become plain files, so that none can lead out of the snapshot or stand in for a rule.
  writeFileSync(join(own, "config"), "[core]\nsymlinks = false\n[checkout]\nworkers = 0\n", { flag: "a" });

  const [files, rules] = await Promise.all([listTree(head, options), listRules(base, options)]);
  // The branch's own rules are reviewed like any file, under other names, so that they do not apply.
  const aside = `proposed-${head.slice(0, 12)}/`;
  const toModelPath = (path: string) => (RULES.test(path) ? `${aside}${path}.txt` : path);
  const inForce = new Set(rules.map(({ id, path }) => id + path));
  const entries = files
    .filter(({ id, path }) => !inForce.has(id + path))
    .map((entry) => ({ ...entry, path: toModelPath(entry.path) }));
  const input = [...entries, ...rules].map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join("");
  await git(["update-index", "-z", "--index-info"], { ...options, input });
  await git(["checkout-index", "--all", "--force"], options);
  return {
    root,
    toModelPath,
    fromModelPath: (path) => (path.startsWith(aside) ? path.slice(aside.length, -".txt".length) : path),
  };
}
