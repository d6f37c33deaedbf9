import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { ensureHome } from "../../config/home.ts";
import { findOwnNpm } from "../../config/installation.ts";
import { renamePatiently } from "../../config/rename.ts";
import { codeOf, messageOf, StemError } from "../../protocol/errors.ts";
import { hasRuntime, locateRuntime, RUNTIME_VERSION } from "./places.ts";

/** On disk, on Linux x64, which has the largest builds. */
export const RUNTIME_BYTES = 160 * 1024 * 1024;

/** Vulkan reaches every maker's GPU. The CUDA builds, which npm would also fetch, are many times its size. */
const BUILDS: Record<string, string[]> = {
  "linux-x64": ["linux-x64", "linux-x64-vulkan"],
  "linux-arm64": ["linux-arm64"],
  "darwin-arm64": ["mac-arm64-metal"],
  "darwin-x64": ["mac-x64"],
  "win32-x64": ["win-x64", "win-x64-vulkan"],
  "win32-arm64": ["win-arm64"],
};

/** Installs node-llama-cpp with npm, and so through the user's registry and proxy. It runs no scripts. */
export async function installRuntime(
  home: string,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<void> {
  const platform = `${process.platform}-${process.arch}`;
  const instead = "run Ollama or llama.cpp and choose it in /onboard.";
  const builds = BUILDS[platform]?.map((name) => `@node-llama-cpp/${name}`);
  if (!builds)
    throw new StemError("failed", `The embedded model has no build for ${platform}. Instead, ${instead}`);
  const target = locateRuntime(home);
  ensureHome(home);
  await mkdir(dirname(target), { recursive: true });
  const folder = await mkdtemp(`${target}.partial-`);
  try {
    const dependencies = Object.fromEntries(
      ["node-llama-cpp", ...builds].map((name) => [name, RUNTIME_VERSION]),
    );
    await writeFile(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
    const args = [
      "install",
      "--prefix=.",
      "--global=false",
      "--ignore-scripts",
      "--omit=optional",
      "--no-audit",
      "--no-fund",
      "--loglevel=error",
    ];
    const [npm, ...script] = findOwnNpm() ?? ["npm"];
    await promisify(execFile)(npm, [...script, ...args], {
      cwd: folder,
      env,
      signal,
      // On Windows the user's npm is a batch file, which only a shell can run.
      shell: process.platform === "win32" && script.length === 0,
      windowsHide: true,
    });
    await renamePatiently(folder, target);
  } catch (error) {
    signal.throwIfAborted();
    // Another StemCode got there first.
    if (hasRuntime(home)) return;
    if (codeOf(error) === "ENOENT")
      throw new StemError(
        "failed",
        `Installing the runtime needs npm, which is not on PATH. Install Node.js, or ${instead}`,
      );
    const said = String(Object(error).stderr || messageOf(error))
      .trim()
      .split("\n", 3)
      .join("; ");
    throw new StemError(
      "failed",
      `npm could not install the runtime (${said}). Check the network, and run /onboard local again.`,
    );
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
