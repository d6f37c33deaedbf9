// A scratch workspace, home and provider for driving the built binary. It is checked and removed after the test.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { afterTest } from "./cleanup.ts";
import { connectEditor, type EditorOptions } from "./editor.ts";
import { startProvider } from "./scripted-provider.ts";

export const REPOSITORY = fileURLToPath(new URL("../../../", import.meta.url));
export const BINARY = join(REPOSITORY, "dist/stemcode.js");
export const API_KEY = "scripted-key-0123456789";

export interface WorldOptions {
  /** A folder of `test-workspaces` to start from. */
  copy?: string;
  files?: Record<string, string | Uint8Array>;
  /** Makes the workspace a repository with everything committed. */
  git?: boolean;
  /** The user's `agent-profile.json`. */
  settings?: object;
  /** Undefined removes a variable. */
  env?: Record<string, string | undefined>;
}

export interface RunOptions {
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
  cwd?: string;
  /** Another build of the binary. */
  binary?: string;
}

export type World = Awaited<ReturnType<typeof createWorld>>;

export async function createWorld(options: WorldOptions = {}) {
  const base = fs.realpathSync.native(fs.mkdtempSync(join(tmpdir(), "stemcode-test-")));
  const [root, userHome] = [join(base, "project"), join(base, "user")];
  const home = join(userHome, ".stemcode");
  for (const folder of [root, userHome]) fs.mkdirSync(folder);
  const provider = await startProvider();
  afterTest(async (passed) => {
    await provider.close();
    // A process that is ending may still write. On Node 20, `rmSync` does not look again for new files.
    await fs.promises.rm(base, { recursive: true, force: true, maxRetries: 5 });
    if (passed) provider.verify();
  });

  const env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    // Without these, Windows finds no programs and has no temporary folder.
    ...(process.platform === "win32" &&
      Object.fromEntries(
        ["SystemRoot", "PATHEXT", "ComSpec", "TEMP"].map((name) => [name, process.env[name]]),
      )),
    HOME: userHome,
    USERPROFILE: userHome,
    LANG: "C.UTF-8",
    STEMCODE_HOME: home,
    STEMCODE_PROVIDER: "openai-compatible",
    STEMCODE_BASE_URL: provider.url,
    STEMCODE_MODEL: "scripted",
    STEMCODE_API_KEY: API_KEY,
    // Onboarding must not find the servers of whoever runs the tests.
    STEMCODE_LOCAL_SERVERS: "none",
    ...options.env,
  };

  const world = {
    /** Holds `root` and `userHome`; a place for files outside the workspace. */
    base,
    root,
    userHome,
    home,
    env,
    provider,
    path: (name: string) => join(root, name),
    read: (name: string) => fs.readFileSync(join(root, name), "utf8"),
    bytes: (name: string) => fs.readFileSync(join(root, name)),
    exists: (name: string) => fs.existsSync(join(root, name)),
    write(name: string, content: string | Uint8Array | object, folder = root) {
      fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
      fs.writeFileSync(
        join(folder, name),
        typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
      );
    },
    git: (...args: string[]) =>
      execFileSync("git", args, { cwd: root, env, encoding: "utf8", stdio: "pipe" }).trimEnd(),

    /** Starts the binary with no terminal. */
    spawn(args: string[], run: RunOptions = {}) {
      const child = spawn(process.execPath, [run.binary ?? BINARY, ...args], {
        cwd: run.cwd ?? root,
        env: { ...env, ...run.env },
      });
      afterTest(() => void child.kill("SIGKILL"));
      return child;
    },
    start(args: string[], run: RunOptions = {}) {
      const child = world.spawn(args, run);
      child.stdin.on("error", () => {}).end(run.input);
      const done = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
      return {
        child,
        done: done.then(([[code], stdout, stderr]) => ({ code: code as number | null, stdout, stderr })),
      };
    },
    run: (args: string[], run: RunOptions = {}) => world.start(args, run).done,
    /** Runs with `--json`, and adds the parsed `result`. */
    async json(args: string[], run: RunOptions = {}) {
      const output = await world.run(["--json", ...args], run);
      return { ...output, result: JSON.parse(output.stdout) };
    },
    /** Starts `--acp` and, unless `bare`, opens a session. */
    connect: (editor: EditorOptions & RunOptions = {}) =>
      connectEditor(world.spawn(["--acp", ...(editor.args ?? [])], editor), root, editor),
  };

  if (options.copy) fs.cpSync(join(REPOSITORY, "test-workspaces", options.copy), root, { recursive: true });
  for (const [name, content] of Object.entries(options.files ?? {})) world.write(name, content);
  if (options.settings) world.write("agent-profile.json", options.settings, home);
  world.write(
    ".gitconfig",
    "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
    userHome,
  );
  if (options.git) {
    world.git("init", "-q");
    world.git("add", "-A");
    world.git("commit", "-qm", "Start", "--allow-empty");
  }
  return world;
}
