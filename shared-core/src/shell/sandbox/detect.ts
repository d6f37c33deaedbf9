import { statSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { release } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { VERSION } from "../../base/version.ts";
import { hashName } from "../../system/home.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import { findProgram } from "../find-program.ts";
import type { SandboxBackend, SandboxSupport } from "./backend.ts";
import { findBubblewrap } from "./bubblewrap.ts";
import { seatbelt } from "./seatbelt.ts";

function findBackend(env: NodeJS.ProcessEnv, roots: readonly string[]): SandboxSupport {
  if (process.platform === "darwin") return { backend: seatbelt };
  if (process.platform === "linux") return findBubblewrap(findProgram("bwrap", env, roots));
  const cure = "On Windows, run `wsl --install`, install bubblewrap there, and use StemCode inside WSL 2.";
  return { reason: "StemCode has no sandbox for this platform", cure };
}

async function fingerprint(backend: SandboxBackend): Promise<string> {
  const { ino, ctimeMs } = statSync(backend.program);
  return hashName(JSON.stringify([VERSION, release(), ino, ctimeMs, await backend.describeSystem()]));
}

/**
 * The platform's sandbox, if it passes the probe. A pass is remembered until the system or StemCode changes, or
 * `again` is set. A failure is not, so that a repair takes effect in the next session.
 */
export async function detectSandbox(
  env: NodeJS.ProcessEnv,
  { home, roots }: Pick<PathPolicy, "home" | "roots">,
  again = false,
): Promise<SandboxSupport> {
  const found = findBackend(env, roots);
  const { backend } = found;
  if (!backend) return found;
  const record = join(home, "sandbox-probe");
  async function check(backend: SandboxBackend): Promise<string | undefined> {
    const current = await fingerprint(backend);
    if (!again && (await readFile(record, "utf8").catch(() => "")) === current) return undefined;
    const failure = await (await import("./probe.ts")).probeSandbox(backend, env, roots);
    // Without the record, the probe merely runs again.
    await writeFile(record, failure ? "" : current).catch(() => {});
    return failure;
  }
  const failure = await check(backend).catch(messageOf);
  return failure ? { reason: `${backend.name} failed: ${failure}`, cure: backend.cure } : found;
}
