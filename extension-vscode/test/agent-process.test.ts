import assert from "node:assert/strict";
import { tmpdir } from "node:os";
import { afterTest } from "../../acp-server/test/support/cleanup.ts";
import { gate } from "../../acp-server/test/support/wait.ts";
import { createAgentProcess } from "../src/agent-process.ts";

function createRelay() {
  const agent = createAgentProcess({ write() {} } as any);
  const messages: any[] = [];
  const activity = gate();
  afterTest(() => agent.stop());
  return {
    agent,
    messages,
    start: (program: string, ...args: string[]) =>
      agent.start(
        () => ({ program, args, cwd: tmpdir(), env: {} }),
        (message) => (messages.push(message), activity.signal()),
      ),
    next: (type: string) => activity.until(() => messages.find((message) => message.type === type)),
  };
}

describe("the extension's agent process", () => {
  it("names the setting when the program is missing", async () => {
    const relay = createRelay();
    await relay.start("no such program");
    assert.match((await relay.next("exited")).message, /Could not run `no such program`.*stemcode\.command/);
  });

  it("keeps a character whole across reads, and quotes the last words of an agent that dies", async () => {
    const relay = createRelay();
    const script = `process.stdout.write(Buffer.from([0x61, 0xc3]));
      process.stdin.once("data", () => { process.stdout.write(Buffer.from([0xa9])); console.error("out of luck"); process.exit(3); });`;
    await relay.start(process.execPath, "-e", script);
    await relay.next("acp");
    relay.agent.write("go\n");
    assert.match((await relay.next("exited")).message, /exit code 3.*out of luck/s);
    assert.equal(relay.messages.map(({ text }) => text ?? "").join(""), "aé");
  });

  it("ends an agent that ignores the end of its input before it starts the next", async () => {
    const relay = createRelay();
    await relay.start(
      process.execPath,
      "-e",
      "process.stdout.write(String(process.pid)); setInterval(() => {}, 1000)",
    );
    const pid = Number((await relay.next("acp")).text);
    await relay.start(process.execPath, "-e", "process.stdin.resume()");
    assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
    assert.deepEqual(
      relay.messages.map(({ type }) => type),
      ["started", "acp", "started"],
    );
  });
});
