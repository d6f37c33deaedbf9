import { demandGit, type GitOptions, splitRecords } from "./run-git.ts";

/** A file, link or submodule in a commit. */
export interface TreeEntry {
  /** Relative to the tree, with forward slashes. */
  path: string;
  mode: string;
  id: string;
  /** 0 for a submodule, and when sizes were not asked for. */
  size: number;
}

/** Everything in a commit or tree, at any depth. `sizes` makes git look up each blob, so a missing one can fail it. */
export async function listTree(
  tree: string,
  options: GitOptions,
  { sizes = false } = {},
): Promise<TreeEntry[]> {
  const output = await demandGit(["ls-tree", sizes ? "-rlz" : "-rz", "--full-tree", tree], options);
  return splitRecords(output).map((row) => {
    const tab = row.indexOf("\t");
    const [mode = "", , id = "", size] = row.slice(0, tab).split(/ +/);
    return { path: row.slice(tab + 1), mode, id, size: Number(size) || 0 };
  });
}
