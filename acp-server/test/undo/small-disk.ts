// Puts a world's workspace and home on a disk of a few megabytes, which only the processes started here can see.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterTest } from "../support/cleanup.ts";
import { connectEditor, type EditorOptions } from "../support/editor.ts";
import { need, needSandbox } from "../support/programs.ts";
import { BINARY, type World } from "../support/world.ts";

export function needSmallDisk(test: Mocha.Context) {
  needSandbox(test);
  need(test, "unshare", "apt-get install util-linux");
}

/** What the world holds by now is copied onto the disk. */
export async function moveToSmallDisk(world: World, megabytes: number) {
  const script = `cd "$0" && mount -t tmpfs -o size=${megabytes}m none "$0" && cp -a . "$0" && echo ready && read _`;
  const holder = spawn("unshare", ["--user", "--map-root-user", "--mount", "sh", "-c", script, world.base], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  afterTest(() => void holder.stdin.end());
  await once(holder.stdout, "data");
  const enter = ["--target", `${holder.pid}`, "--user", "--mount", "--preserve-credentials"];
  return {
    /** The workspace, as the test reaches it. */
    root: join(`/proc/${holder.pid}/root`, world.root),
    connect(options: EditorOptions = {}) {
      const command = [process.execPath, BINARY, "--acp", ...(options.args ?? [])];
      const child = spawn("nsenter", [...enter, ...command], { env: world.env });
      afterTest(() => void child.kill("SIGKILL"));
      return connectEditor(child, world.root, options);
    },
  };
}
