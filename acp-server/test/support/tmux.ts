// A real terminal for the built binary.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterTest } from "./cleanup.ts";
import { need } from "./programs.ts";
import { eventually } from "./wait.ts";
import { BINARY, type World } from "./world.ts";

export const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** The shell command that runs the binary. */
export const stemcode = (...args: string[]) => [process.execPath, BINARY, ...args].map(quote).join(" ");

let terminals = 0;

/** Runs a shell command in tmux. The screen shows `EXIT <code>` when it ends. */
export function openTerminal(
  test: Mocha.Context,
  world: World,
  command: string,
  { columns = 100, rows = 40 } = {},
) {
  need(test, "tmux", "apt-get install tmux");
  const socket = join(world.base, `tmux-${++terminals}`);
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-u", "-S", socket, "-f", "/dev/null", ...args], {
      env: world.env,
      encoding: "utf8",
    });
  const script = `trap : INT; ${command}; echo "EXIT $?"; exec cat`;
  tmux(
    "new-session",
    "-d",
    "-x",
    String(columns),
    "-y",
    String(rows),
    "-c",
    world.root,
    "bash",
    "-c",
    script,
  );
  const group = tmux("display-message", "-p", "#{pane_pid}").trim();
  afterTest(async () => {
    tmux("kill-server");
    // The binary still writes to its home as it ends, and the world is about to remove that.
    const running = new RegExp(`^ *${group} +[^Z ]`, "m");
    await eventually(() => !running.test(execFileSync("ps", ["-Ao", "pgid=,stat="], { encoding: "utf8" })));
  });
  /** The screen and its scrollback. */
  const screen = () => tmux("capture-pane", "-p", "-J", "-S", "-");
  return {
    tmux,
    screen,
    keys: (...keys: string[]) => void tmux("send-keys", ...keys),
    type: (text: string) => void tmux("send-keys", "-l", "--", text),
    see: (pattern: RegExp) =>
      eventually(
        () => pattern.exec(screen()),
        () => `${pattern} on this screen:\n${screen()}`,
      ),
  };
}
