// `/update` runs the installer that came with this version, so there is one way to download, verify and switch.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compare, validate } from "compare-versions";
import { findInstallation, type Installation } from "../config/installation.ts";
import { VERSION } from "../base/version.ts";
import { locateWindowsPowerShell } from "../system/windows.ts";
import { StemError } from "../base/errors.ts";
import { childEnv } from "../system/child-env.ts";
import { runProgram } from "../shell/run-program.ts";
import { withTrustedPath } from "../workspace/search-path.ts";
import type { SessionControl } from "./command.ts";
import type { AgentRun } from "./define.ts";

type Managed = Extract<Installation, { kind: "installer" }>;

function explainByHand({ kind, folder }: Exclude<Installation, Managed>): string {
  switch (kind) {
    case "clone":
      return `runs from the clone in \`${folder}\`. To update it, run \`git pull\` and \`npm start\` there.`;
    case "extension":
      return `came with the editor's extension. To update it, install a newer release's VSIX. Do not look for it in the marketplace: the StemCode there is another project.`;
    case "npm":
      return `came from an npm tarball or a git URL. To update it, give a newer one to \`npm install -g\`. Do not install it by name: the package of that name on npm is another project.`;
    case "archive":
      return `was unpacked by hand in \`${folder}\`. Unpack a newer archive, or use the release's installer, after which \`/update\` works.`;
  }
}

function invokeInstaller(
  { folder, prefix, launcher }: Managed,
  check: boolean,
): { program: string; args: string[] } {
  if (process.platform !== "win32") {
    const args = [join(folder, "install.sh"), "--prefix", prefix, "--bin", dirname(launcher)];
    return { program: "/bin/sh", args: check ? [...args, "--check"] : args };
  }
  const options = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass"];
  const args = [
    ...options,
    "-File",
    join(folder, "install.ps1"),
    "-Prefix",
    prefix,
    check ? "-Check" : "-NoPath",
  ];
  return { program: locateWindowsPowerShell(), args };
}

async function runInstaller(
  installation: Managed,
  check: boolean,
  { env, root }: SessionControl,
  signal: AbortSignal,
): Promise<string> {
  const { stdout, stderr, failure } = await runProgram({
    ...invokeInstaller(installation, check),
    cwd: installation.prefix,
    // A command could have put a `curl` or a `tar` of its own in the workspace.
    env: withTrustedPath(childEnv(env), [root]),
    timeoutSeconds: check ? 60 : 1800,
    outputLimit: 2000,
    signal,
  });
  if (!failure) return stdout.trim();
  const cause = stderr.trim() || `The installer ${failure}.`;
  throw new StemError("failed", `${cause}\nStemCode ${VERSION} is still installed.`);
}

export const update: AgentRun = async (argument, control, signal) => {
  const now = argument.toLowerCase() === "now";
  if (argument && !now)
    throw new StemError("usage", "Use /update to look for a newer version, or /update now to install it.");
  const installation = findInstallation();
  if (installation.kind !== "installer")
    return { message: `StemCode ${VERSION} ${explainByHand(installation)}`, failed: now };

  const source = `\`${readFileSync(join(installation.prefix, "source"), "utf8").trim()}\``;
  const latest = await runInstaller(installation, true, control, signal);
  if (!validate(latest))
    throw new StemError("failed", `${source} offers "${latest}", which is not a version.`);
  if (compare(latest, VERSION, "<="))
    return { message: `StemCode ${VERSION} is up to date: ${source} has ${latest}.` };
  if (!now)
    return {
      message: `StemCode ${latest} is at ${source}, and this is ${VERSION}. \`/update now\` installs it.`,
    };

  control.session.frontend.notify({ severity: "info", title: `Downloading StemCode ${latest}.` });
  await runInstaller(installation, false, control, signal);
  return {
    message: `Installed StemCode ${latest}. Sessions that are open stay on ${VERSION} until you restart them.`,
  };
};
