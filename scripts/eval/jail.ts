// Agents run unattended and checks run what a model wrote, so both are confined with bubblewrap.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const REPOSITORY = fileURLToPath(new URL("../../", import.meta.url));

/** One task's scratch folder, which holds the other two. */
export interface JailFolders {
  base: string;
  root: string;
  home: string;
}

export interface JailOptions {
  network: boolean;
  /** The program runs its commands in a sandbox of its own, and ends them itself. */
  ownSandbox?: boolean;
  env?: NodeJS.ProcessEnv;
  /** Folders that may be written, besides the task's own. */
  writable?: string[];
  /** Folders that stay visible even if they are in /tmp, which is private. */
  readable?: string[];
}

/** Where the checks and solutions can be read. */
const HIDDEN = ["test-workspaces", ".git"].map((name) => join(REPOSITORY, name));

/** Go takes many seconds to compile its standard library into an empty cache. */
export const GO_CACHE = join(tmpdir(), `stemcode-eval-go-${process.getuid?.()}`);

/** Starts a program that can write only to its task's folder, and cannot see the tasks. All of it ends when it does. */
export function startJailed(
  command: string[],
  { base, root, home }: JailFolders,
  { network, ownSandbox, env, writable = [], readable = [] }: JailOptions,
): ChildProcessWithoutNullStreams {
  const args = [
    ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-user", "--die-with-parent"],
    // The kernel lets an inner sandbox mount its own /proc only where the outer one is whole.
    ownSandbox ? ["--bind", "/proc", "/proc"] : ["--proc", "/proc", "--unshare-pid", "--cap-drop", "ALL"],
    ["--tmpfs", "/tmp"],
    ...[REPOSITORY, ...readable].map((path) => ["--ro-bind", path, path]),
    network ? [] : ["--unshare-net"],
    ...HIDDEN.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory()).map((path) => [
      "--tmpfs",
      path,
    ]),
    ...[base, GO_CACHE, ...writable].filter(existsSync).map((path) => ["--bind", path, path]),
    ["--chdir", root, "--", ...command],
  ].flat();
  return spawn("bwrap", args, {
    env: {
      PATH: [join(REPOSITORY, "node_modules/.bin"), process.env.PATH].join(delimiter),
      LANG: "C.UTF-8",
      HOME: home,
      GOCACHE: GO_CACHE,
      DOTNET_NOLOGO: "1",
      DOTNET_CLI_TELEMETRY_OPTOUT: "1",
      ...env,
    },
  });
}
