import { delimiter, join } from "node:path";
import { refuseChangedScript } from "../../config/named-scripts.ts";
import { StemError } from "../../base/errors.ts";
import { childEnv } from "../../system/child-env.ts";
import { type ProcessTree, startProcess } from "../../shell/process-tree.ts";
import { buildBubblewrapArgs, mendPath } from "../../shell/sandbox/bubblewrap.ts";
import { detectSandbox } from "../../shell/sandbox/detect.ts";
import { findGitPlaces } from "../../shell/sandbox/git-places.ts";
import { dropCredentials } from "../../shell/sandbox/inspection-env.ts";
import { layOut, MAX_MOUNTS } from "../../shell/sandbox/layout.ts";
import { buildSeatbeltArgs } from "../../shell/sandbox/seatbelt.ts";
import { createSurveyor } from "../../shell/sandbox/survey.ts";
import { createScratch } from "../../shell/scratch.ts";
import { readPath, withPath } from "../../workspace/search-path.ts";
import type { CodeOptions } from "../code-options.ts";
import { type Definition, listOwnFolders } from "./definitions.ts";

/**
 * Starts a server. Servers run a project's build scripts and plugins, and nobody approves their start, so they get
 * a read-only sandbox without network or secrets. Only a trusted workspace may go without one.
 */
export async function launchServer(
  program: string,
  definition: Definition,
  options: CodeOptions,
  signal: AbortSignal,
): Promise<ProcessTree & { sandboxed: boolean }> {
  const { paths } = options;
  const { trusted, settings } = options.configuration();
  let env = childEnv(options.env);
  // Pyright, for one, finds a project's packages by asking the first `python` on PATH.
  if (trusted) env = withPath(env, [...listOwnFolders(paths.root), readPath(env)].join(delimiter));
  const waived = !definition.sandbox || settings.Application.Permissions.sandboxMode === "danger-full-access";
  const support = trusted && waived ? undefined : await detectSandbox(options.env, paths.roots);
  if (!support || support.kind === "missing") {
    if (!trusted)
      throw new StemError(
        "refused",
        `it could run this workspace's code, and there is no sandbox (${support?.reason}). Use /trust or /setup-sandbox`,
      );
    for (const [key, server] of Object.entries(settings.languageServers))
      if (key.toLowerCase() === definition.key)
        refuseChangedScript(paths.root, options.configuration(), server);
    const tree = await startProcess(program, definition.args, { cwd: paths.root, env, stdin: "pipe" });
    return { ...tree, sandboxed: false };
  }

  const { secret, hidden, complete } = await createSurveyor(paths)(signal);
  const masks = [...secret, ...hidden];
  if (!trusted && (!complete || masks.length > MAX_MOUNTS)) {
    throw new StemError(
      "refused",
      `it could run this workspace's code, which has too many ${complete ? "secret and hidden files for the sandbox to cover" : "folders to search for secrets"}. Use /trust`,
    );
  }
  const scratch = createScratch();
  try {
    const layout = layOut(
      {
        line: program,
        cwd: paths.root,
        canWrite: false,
        network: false,
        unsandboxed: false,
        background: true,
        parts: [],
        understood: true,
        confinement: "read-only",
        git: "none",
        masks: masks.slice(0, MAX_MOUNTS),
      },
      { paths, env, scratch, git: findGitPlaces(paths.roots), nestedGit: [], wide: true },
    );
    const temp = support.kind === "bubblewrap" ? "/tmp" : scratch.temp;
    const confined = {
      ...dropCredentials(env),
      PATH: mendPath(env),
      TMPDIR: temp,
      XDG_CACHE_HOME: join(temp, "cache"),
      GOCACHE: join(temp, "go-build"),
      CARGO_TARGET_DIR: join(temp, "target"),
      SSH_AUTH_SOCK: undefined,
    };
    const wrapper =
      support.kind === "bubblewrap"
        ? [...buildBubblewrapArgs(layout, env), "--chdir", paths.root, "--"]
        : buildSeatbeltArgs(layout);
    // A folder of PATH may be a link in a place that the sandbox empties, as fnm's is.
    const tree = await startProcess(
      support.program,
      [...wrapper, paths.resolveEntry(program), ...definition.args],
      {
        cwd: paths.root,
        env: confined,
        stdin: "pipe",
      },
    );
    void tree.exited.then(() => scratch.remove());
    return { ...tree, sandboxed: true };
  } catch (error) {
    await scratch.remove();
    throw error;
  }
}
