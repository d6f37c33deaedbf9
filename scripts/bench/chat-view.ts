// The chat view in Chromium, relayed to the built agent: a long session beside a short one in the same run.
// Usage: npm run bench -- chat-view [ROUNDS]
// It exits with 1 if a target is missed.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { runCleanups } from "../../acp-server/test/support/cleanup.ts";
import { say } from "../../acp-server/test/support/scripted-provider.ts";
import { createWorld, REPOSITORY } from "../../acp-server/test/support/world.ts";
import { launchBrowser } from "../../shared-core/test/chat-view/support/browser.ts";
import { storeSession } from "../../shared-core/test/chat-view/support/long-session.ts";
import { openView, type View } from "../../shared-core/test/chat-view/support/page-host.ts";
import { median } from "./support/median.ts";

const ROUNDS = Number(process.argv[2] ?? 5);
const ANSWER =
  " The rule is in `src/cart.ts:16`:\n\n- it compares **quantities**\n- it rounds down\n\n```ts\nconst total = price * quantity;\n```";
const CHUNKS = Array.from({ length: 120 }, (_, index) => (index % 30 === 29 ? "end.\n\n" : `word${index} `));

function toLine(view: View, update: object) {
  const params = { sessionId: JSON.parse(view.state!).sessionId, update };
  return `${JSON.stringify({ jsonrpc: "2.0", method: "session/update", params })}\n`;
}

/** Milliseconds of the page's main thread (script, style, layout and paint) to draw each line in a frame of its own. */
async function timeFrames(view: View, lines: string[]) {
  const protocol = await view.page.context().newCDPSession(view.page);
  await protocol.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await protocol.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")!
      .value;
  await view.page.evaluate((texts) => {
    (window as any).batches = texts.map((text) => JSON.stringify([{ type: "acp", text }]));
  }, lines);
  const before = await busy();
  await view.page.evaluate(`(async () => {
    for (const batch of batches) {
      toView(batch);
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    }
  })()`);
  const total = (await busy()) - before;
  await protocol.detach();
  return (1000 * total) / lines.length;
}

async function measure(messages: number) {
  const world = await createWorld();
  // A window that holds the whole session, so that no compaction is measured.
  world.provider.routes["/props"] = { default_generation_settings: { n_ctx: 10_000_000 } };
  const state = messages > 0 ? await storeSession(world, messages, ANSWER) : undefined;
  const view = await openView(browser, world, { init: { state } });
  await view.untilState("idle");
  // From the start of navigation: the page, the agent's start, the replay and the first frame.
  const open: number = await view.page.evaluate(
    "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))",
  );

  world.provider.reply(say("Warm."), say(CHUNKS));
  await view.ask("Warm up");
  const before = view.bytes;
  await view.ask("Stream");
  const bytes = (view.bytes - before) / CHUNKS.length;
  const chunk = (text: string) =>
    toLine(view, { sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  const frame = await timeFrames(view, CHUNKS.map(chunk));

  const call = (toolCallId: string, content: object) =>
    timeFrames(view, [
      toLine(view, {
        sessionUpdate: "tool_call",
        toolCallId,
        title: "Big",
        status: "failed",
        content: [content],
      }),
    ]);
  const lines = (word: string) =>
    Array.from({ length: 20_000 }, (_, index) => `${word}(${index});\n`).join("");
  const big = messages === 50 && {
    output: await call("output", {
      type: "content",
      content: { type: "text", text: `${"x".repeat(79)}\n`.repeat(131_072) },
    }),
    diff: await call("diff", { type: "diff", path: "/big.js", oldText: lines("a"), newText: lines("b") }),
  };
  await runCleanups(true);
  return { messages, open, bytes, frame, ...big };
}

const browser = await launchBrowser();
const samples: Awaited<ReturnType<typeof measure>>[] = [];
try {
  for (let round = 0; round < ROUNDS; round++) {
    for (const messages of [0, 50, 5_000]) samples.push(await measure(messages));
  }
} finally {
  await runCleanups(false).finally(() => browser.close());
}

const of = (key: string, messages: number) =>
  median(samples.filter((one) => one.messages === messages).map((one) => one[key]));
const folder = join(REPOSITORY, "dist/chat-view");
const eager = readdirSync(folder).filter((name) => !name.startsWith("highlight"));
const kilobytes = eager.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) / 1000;

function report(label: string, value: number, target: number) {
  console.log(`${label}: ${value.toFixed(2)} (at most ${target})`);
  if (!(value <= target)) process.exitCode = 1;
}
for (const [label, key, small, target] of [
  ["Bytes posted for a chunk", "bytes", 50, 1.5],
  ["Frame for a chunk, ms", "frame", 50, 1.5],
  ["Opening, ms", "open", 0, 3],
] as const) {
  const [short, long] = [of(key, small), of(key, 5_000)];
  report(
    `${label}: ${short.toFixed(1)} with ${small} messages, ${long.toFixed(1)} with 5,000. Ratio`,
    long / short,
    target,
  );
}
report("Bundle before the highlighter, KB", kilobytes, 300);
console.log(
  `Frame for a 10 MB output: ${of("output", 50).toFixed(0)} ms; for a 20,000-line diff: ${of("diff", 50).toFixed(0)} ms`,
);
