import { spawn } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { codeOf, StemError } from "../../base/errors.ts";
import { listWorkspaces, withTrustedPath } from "../search-path.ts";
import { singleQuote } from "../../base/quote.ts";

export interface GitOptions {
  cwd: string;
  signal?: AbortSignal;
  input?: string | Uint8Array;
  /** Git is stopped once it has written this much, and the result is marked `truncated`. */
  maxBytes?: number;
  /** Git's own variables, such as `GIT_DIR`, none of which is inherited. */
  env?: Record<string, string>;
}

export interface GitResult {
  /** Git exited with 0, or was stopped at `maxBytes`. */
  ok: boolean;
  stdout: Buffer;
  stderr: string;
  truncated: boolean;
}

type Setting = [key: string, value: string];

/** Each of these would otherwise let a repository name a program for git to run. */
const INERT: Setting[] = [
  ["core.fsmonitor", ""],
  ["core.hooksPath", "/dev/null"],
  ["log.showSignature", "false"],
  ["gpg.program", ""],
  ["gpg.x509.program", ""],
  ["gpg.ssh.program", ""],
  ["diff.submodule", "short"],
  ["status.submoduleSummary", "false"],
  ["submodule.recurse", "false"],
];

// Looking into a submodule's files would run a second git, with that submodule's own filters.
const SHALLOW = "--ignore-submodules=dirty";
const DIFF_FLAGS = ["--no-ext-diff", "--no-textconv", SHALLOW];
const FLAGS: Record<string, string[]> = {
  status: [SHALLOW],
  blame: ["--no-textconv"],
  diff: DIFF_FLAGS,
  "diff-files": DIFF_FLAGS,
  "diff-index": DIFF_FLAGS,
  log: DIFF_FLAGS,
  show: DIFF_FLAGS,
};

/** These never convert a file, so they are spared the look-up of filters. */
const NEVER_FILTERS = new Set(
  "config for-each-ref ls-tree merge-base pack-objects rev-list rev-parse symbolic-ref update-ref".split(" "),
);

/** Enough to find git and the user's own settings. `GIT_DIR` and its kin would point at another repository. */
const INHERITED =
  /^(PATH|PATHEXT|HOME|HOMEDRIVE|HOMEPATH|USERPROFILE|SYSTEMROOT|PROGRAMDATA|DEVELOPER_DIR|SUDO_UID|TMPDIR|TE?MP|TZ|XDG_CONFIG_HOME|GIT_EXEC_PATH|GIT_CEILING_DIRECTORIES|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/i;

/**
 * Runs git for StemCode's own questions about a repository; `args` starts with the subcommand. Nothing that the
 * repository configures is run: no hook, filter, monitor, diff driver or transport. So it must not stage or check
 * out files, which need their filters. Rejects when git is missing or `signal` aborts.
 */
export async function runGit(args: readonly string[], options: GitOptions): Promise<GitResult> {
  const [command = "", ...rest] = args;
  const filters = NEVER_FILTERS.has(command) ? [] : await disableFilters(options);
  return spawnGit([command, ...(FLAGS[command] ?? []), ...rest], [...INERT, ...filters], options);
}

/**
 * Options for working on exactly this git folder, whose working tree may be gone. Git never falls back on a
 * repository further up. `borrowed` are further folders of objects to read from.
 */
export function inGitFolder(folder: string, borrowed: readonly string[] = []): GitOptions {
  const env = {
    GIT_DIR: folder,
    GIT_WORK_TREE: folder,
    // Quoted, since a path may hold the delimiter.
    GIT_ALTERNATE_OBJECT_DIRECTORIES: borrowed.map((path) => JSON.stringify(path)).join(delimiter),
  };
  return { cwd: folder, env };
}

/** What git printed, without the last line ending. Undefined when it failed. */
export async function readGit(args: readonly string[], options: GitOptions): Promise<string | undefined> {
  const result = await runGit(args, options);
  return result.ok ? result.stdout.toString().replace(/\n$/, "") : undefined;
}

/** What git printed. A failure is thrown, with git's own words. */
export async function demandGit(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const { ok, stdout, stderr } = await runGit(args, options);
  if (!ok) throw new StemError("failed", `git ${args[0]} failed: ${stderr}`);
  return stdout;
}

/** The records of a command that was given `-z`. */
export const splitRecords = (output: Buffer): string[] => output.toString().split("\0").slice(0, -1);

export function findCommit(ref: string, options: GitOptions): Promise<string | undefined> {
  return readGit(["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`], options);
}

/** Even `git status` runs clean filters, and git has no switch for all of them. */
async function disableFilters({ cwd, signal, env }: GitOptions): Promise<Setting[]> {
  const query = ["config", "-z", "--name-only", "--get-regexp", "^filter\\."];
  const { stdout } = await spawnGit(query, INERT, { cwd, signal, env });
  const keys = stdout.toString().split("\0").filter(Boolean);
  if (keys.some((key) => key.includes("\ufffd"))) {
    throw new StemError(
      "refused",
      `A git filter in ${cwd} has a name that is not UTF-8. Rename or remove it.`,
    );
  }
  return keys.map((key) => [key, ""]);
}

function spawnGit(args: string[], settings: Setting[], options: GitOptions): Promise<GitResult> {
  const { cwd, signal, input, maxBytes = Infinity } = options;
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  const env: NodeJS.ProcessEnv = {
    ...withTrustedPath(inherited, listWorkspaces(cwd)),
    ...options.env,
    LC_ALL: "C",
    GIT_OPTIONAL_LOCKS: "0",
    // A partial clone fetches missing objects by itself, through whatever its remote names.
    GIT_ALLOW_PROTOCOL: "",
    GIT_NO_LAZY_FETCH: "1",
    // The form that `-c` passes on. `-c` itself cannot carry a key with `=` in it.
    GIT_CONFIG_PARAMETERS: settings.map((setting) => setting.map(singleQuote).join("=")).join(" "),
  };
  return new Promise((resolve, reject) => {
    // Started elsewhere, since Windows would find a `git` in the workspace.
    const child = spawn("git", ["-C", cwd, "--no-pager", ...args], {
      cwd: dirname(process.execPath),
      env,
      signal,
      windowsHide: true,
    });
    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = "";
    child.stdout.on("data", (chunk: Buffer) => {
      if (size <= maxBytes) chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) child.kill();
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-4000)));
    // Git may exit before it has read its input; the exit code tells why.
    child.stdin.on("error", () => {}).end(input);
    child.on("error", (error) => {
      const missing = codeOf(error) === "ENOENT";
      reject(
        missing ? new StemError("failed", "git was not found on PATH. Install git and try again.") : error,
      );
    });
    child.on("close", (code) => {
      const truncated = size > maxBytes;
      const stdout = Buffer.concat(chunks, Math.min(size, maxBytes));
      resolve({ ok: code === 0 || truncated, stdout, stderr: stderr.trim(), truncated });
    });
  });
}
