import { locateWindowsPowerShell } from "../system/windows.ts";
import { StemError } from "../base/errors.ts";
import { findProgram } from "./find-program.ts";
import type { Dialect } from "./syntax/script.ts";

export const DIALECT: Dialect = process.platform === "win32" ? "powershell" : "bash";

// The trap makes bash wait for its command after a TERM, which gives that command the time to clean up.
const BASH_WRAPPER = `exec 2>&1; trap 'exit 143' TERM; __line=$1; shift; eval "$__line"`;

/** The arguments with which PowerShell runs a line, writes UTF-8 and passes on a program's exit code. */
function buildPowerShellArgs(line: string): string[] {
  const script = [
    "$ProgressPreference = 'SilentlyContinue'; [Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new()",
    // Windows PowerShell's `>>` would add UTF-16 to a UTF-8 file.
    "$PSDefaultParameterValues['Out-File:Encoding'] = 'utf8'",
    line,
    "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }",
  ];
  // Under the default policy even `npm` fails, since PowerShell picks its `npm.ps1`.
  const options = ["-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass"];
  return [...options, "-Command", script.join("\n")];
}

/** The shell and its arguments for a line. */
export function invokeShell(
  line: string,
  env: NodeJS.ProcessEnv,
  roots: readonly string[],
): [string, ...string[]] {
  if (DIALECT === "powershell") {
    return [findProgram("pwsh.exe", env, roots) ?? locateWindowsPowerShell(), ...buildPowerShellArgs(line)];
  }
  const bash = findProgram("bash", env, roots);
  if (!bash) throw new StemError("failed", "bash was not found on PATH. Install it to run commands.");
  return [bash, "--noprofile", "--norc", "-c", BASH_WRAPPER, "bash", line];
}
