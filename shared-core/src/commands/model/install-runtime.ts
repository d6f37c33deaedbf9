import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { ensureHome } from "../../system/home.ts";
import { renamePatiently } from "../../system/rename.ts";
import { StemError } from "../../base/errors.ts";
import { hasRuntime, locateRuntime, RUNTIME_VERSION } from "../../providers/embedded/places.ts";
import type { SessionControl } from "../command.ts";
import { installPackages } from "../npm-install.ts";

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

/** Installs node-llama-cpp, whole or not at all. */
export async function installRuntime(
  { home, env, root }: SessionControl,
  signal: AbortSignal,
): Promise<void> {
  const platform = `${process.platform}-${process.arch}`;
  const builds = BUILDS[platform]?.map((name) => `@node-llama-cpp/${name}`);
  if (!builds)
    throw new StemError(
      "failed",
      `The embedded model has no build for ${platform}. Instead, run Ollama or llama.cpp and choose it in /onboard.`,
    );
  const target = locateRuntime(home);
  ensureHome(home);
  await mkdir(dirname(target), { recursive: true });
  const folder = await mkdtemp(`${target}.partial-`);
  try {
    const packages = ["node-llama-cpp", ...builds].map((name) => `${name}@${RUNTIME_VERSION}`);
    const args = ["--omit=optional", ...packages];
    await installPackages({ subject: "the runtime", folder, args, env, roots: [root] }, signal);
    await renamePatiently(folder, target);
  } catch (error) {
    // Another StemCode may have got there first.
    if (signal.aborted || !hasRuntime(home)) throw error;
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
