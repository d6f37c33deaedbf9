// The view's model without a page, relayed to the built agent.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { afterTest } from "../../../../acp-server/test/support/cleanup.ts";
import { gate } from "../../../../acp-server/test/support/wait.ts";
import type { World } from "../../../../acp-server/test/support/world.ts";
import { Chat } from "../../../src/chat-view/model/chat.ts";

export async function openModel(world: World) {
  const activity = gate();
  let agent;
  let state: string | undefined;
  const host = {
    chat: undefined as unknown as Chat,
    /** Unsaved buffers, by path. */
    buffers: new Map<string, string>(),
    until: <T>(check: () => T) => activity.until(check),
    untilIdle: () => host.until(() => host.chat.status.state === "idle"),
    /** Ends the agent and the page as closing a window does, or with `crash` as a power cut does. */
    async reload({ crash = false } = {}) {
      await stop(crash);
      const chat = (host.chat = new Chat(
        (message) => host.chat === chat && queueMicrotask(() => act(chat, message)),
        () => queueMicrotask(() => activity.signal()),
      ));
      const workspace = { type: "open" as const, cwd: world.root };
      chat.receive({ type: "init", workspace, features: ["buffers", "listBuffers"], autoStart: true, state });
      await host.untilIdle();
    },
  };

  async function stop(crash = false) {
    const running = agent;
    agent = undefined;
    if (!running || running.exitCode !== null || running.signalCode) return;
    if (crash) running.kill("SIGKILL");
    else running.stdin.end();
    await once(running, "close");
  }

  function act(chat: Chat, message) {
    const { type, id, path, text } = message;
    const reply = (answer?: string) => chat.receive({ type: "reply", id, text: answer });
    if (type === "start") {
      const started = (agent = world.spawn(["--acp"]));
      started.stdin.on("error", () => {});
      started.stderr.pipe(process.stderr, { end: false });
      started.stdout
        .setEncoding("utf8")
        .on("data", (data) => agent === started && chat.receive({ type: "acp", text: data }));
      chat.receive({ type: "started" });
    } else if (type === "acp") agent?.stdin.write(text);
    else if (type === "saveState") state = message.state;
    else if (type === "listBuffers") reply(JSON.stringify([...host.buffers.keys()]));
    else if (type === "readBuffer") reply(host.buffers.get(path));
    else if (type === "writeBuffer") {
      host.buffers.delete(path);
      writeFileSync(path, text);
      reply();
    }
  }

  afterTest(() => stop());
  await host.reload();
  return host;
}
