import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { childEnv } from "../system/child-env.ts";
import { StemError } from "../base/errors.ts";
import { findProgram } from "../shell/find-program.ts";
import { runProgram } from "../shell/run-program.ts";
import { locateBundledNpm } from "../system/find-npm.ts";
import { withTrustedPath } from "../workspace/search-path.ts";

const TIMEOUT_SECONDS = 1800;
// Under `npm start` or a global install, the environment tells npm to work somewhere else.
const FLAGS = "--prefix=. --global=false --ignore-scripts --save-exact --no-audit --no-fund --loglevel=error";

export interface NpmInstall {
  /** What is installed, as a sentence names it. */
  subject: string;
  folder: string;
  /** The packages, and any further flags. */
  args: readonly string[];
  env: NodeJS.ProcessEnv;
  /** An npm in these folders is not run. */
  roots: readonly string[];
}

/** The command for the npm that came with the running Node, as in an archive. Otherwise the one on PATH. */
function findNpm({ env, roots }: NpmInstall): [program: string | undefined, ...script: string[]] {
  const script = join(locateBundledNpm(), "bin/npm-cli.js");
  return existsSync(script) ? [process.execPath, script] : [findProgram("npm", env, roots)];
}

/** Installs packages with npm, and so through the user's registry and proxy. It runs none of their scripts. */
export async function installPackages(installation: NpmInstall, signal: AbortSignal): Promise<void> {
  const { subject, folder, args, env, roots } = installation;
  const [program, ...script] = findNpm(installation);
  if (!program)
    throw new StemError("failed", `Installing ${subject} needs npm, which is not on PATH. Install Node.js.`);
  writeFileSync(join(folder, "package.json"), '{ "private": true }\n');
  const { failure, stderr } = await runProgram({
    program,
    args: [...script, "install", ...FLAGS.split(" "), ...args],
    cwd: folder,
    env: withTrustedPath(childEnv(env), roots),
    timeoutSeconds: TIMEOUT_SECONDS,
    outputLimit: 1000,
    signal,
  });
  if (!failure) return;
  const said = stderr.trim().split("\n", 3).join("; ") || `it ${failure}`;
  throw new StemError(
    "failed",
    `npm could not install ${subject} (${said}). Check the network, and try again.`,
  );
}
