import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { EMBEDDINGS, hasEmbeddings, locateEmbeddings } from "../../code/index/embedding-files.ts";
import { writeAtomic } from "../../config/atomic-write.ts";
import { ensureHome } from "../../config/home.ts";
import { findOwnNpm } from "../../config/installation.ts";
import { SETTINGS_FILE } from "../../config/load-settings.ts";
import { updateSettingsFile } from "../../config/settings-file.ts";
import type { Services } from "../../executor/services.ts";
import { StemError } from "../../protocol/errors.ts";
import { getFromHub, locateOnHub } from "../../providers/embedded/hub.ts";
import { childEnv } from "../../config/child-env.ts";
import { findProgram } from "../../shell/find-program.ts";
import { runProgram } from "../../shell/run-program.ts";

const TIMEOUT_SECONDS = 900;

async function installRuntime({ paths, env }: Services, signal: AbortSignal): Promise<void> {
  const [npm, ...script] = findOwnNpm() ?? [findProgram("npm", env, paths.roots)];
  if (!npm)
    throw new StemError(
      "failed",
      "Embeddings are installed with npm, which is not on PATH. Install Node.js.",
    );
  const folder = locateEmbeddings(paths.home);
  ensureHome(paths.home);
  mkdirSync(join(folder, "onnx"), { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "private": true }\n');
  const args = [
    ...script,
    "install",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--save-exact",
    ...EMBEDDINGS.packages,
  ];
  const limits = { timeoutSeconds: TIMEOUT_SECONDS, outputLimit: 1000 };
  const { failure, stderr } = await runProgram({
    program: npm,
    args,
    cwd: folder,
    env: childEnv(env),
    signal,
    ...limits,
  });
  if (failure)
    throw new StemError("failed", `npm ${failure} while installing in ${folder}:\n${stderr.trim()}`);
}

async function installModel({ paths, env }: Services, signal: AbortSignal): Promise<void> {
  for (const [name, checksum] of Object.entries(EMBEDDINGS.files)) {
    const url = locateOnHub(env, `${EMBEDDINGS.model}/resolve/main/${name}`);
    const body = await buffer(await getFromHub(env, url, {}, signal));
    if (createHash("sha256").update(body).digest("hex") !== checksum)
      throw new StemError(
        "failed",
        `${url.href} is not the expected file. Try again, or set HF_ENDPOINT to a mirror.`,
      );
    await writeAtomic(locateEmbeddings(paths.home, name), body);
  }
}

/** Sets `codebaseIndex.embeddings` for the user, after installing the runtime and the model if they are needed. */
export async function switchEmbeddings(on: boolean, services: Services, signal: AbortSignal): Promise<void> {
  const { home } = services.paths;
  if (on) {
    const title = `Installing ONNX Runtime and ${EMBEDDINGS.model} in ${locateEmbeddings(home)}.`;
    services.frontend.notify({ severity: "info", title });
    await installRuntime(services, signal);
    if (!hasEmbeddings(home)) await installModel(services, signal);
  }
  await updateSettingsFile(join(home, SETTINGS_FILE), [[["codebaseIndex", "embeddings"], on]]);
  await services.reload();
}
