import assert from "node:assert/strict";
import type { Opening } from "../../src/remote/local-side.ts";
import { connectAdapter, reply, startScriptedServer, SUMMARY } from "./support/scripted-server.ts";

const text = (words: string) => ({ type: "text", text: words });
const never = () => new Promise(() => {});
const APPROVAL = {
  callId: "c1",
  view: { title: "Run make", kind: "execute" },
  reason: "It runs a command.",
  canPreview: false,
};
const sent = (editor, method: string) => editor.received.filter((message) => message.method === method);

describe("the adapter, before a scripted server", () => {
  it("sends what the local side makes of a prompt, and answers it across a dropped stream", async () => {
    const server = await startScriptedServer();
    const onOpen = async () => ({
      prompt: async () => [text("Use [redacted]")] as any,
      close: async () => {},
    });
    const editor = await connectAdapter(server.site, { onOpen });
    const answered = editor.prompt("Use hunter2");
    const { turnId, ...message } = await server.posted("messages");
    assert.deepEqual(message, { text: "Use [redacted]", attachments: [], interactive: true });
    await server.emit("turn_started", { turnId, user: "test", prompt: [text("Use [redacted]")] });
    await server.emit("assistant_delta", { text: "One, " });
    server.drop();
    await server.emit("assistant_delta", { text: "two." });
    await server.emit("turn_complete", { turnId, stopReason: "end_turn" });
    const { stopReason, text: answer } = await answered;
    assert.deepEqual([stopReason, answer, editor.of("user_message_chunk")], ["end_turn", "One, two.", []]);
  });

  it("stops its own queued turn and not the one that it watches, and that one when it has none", async () => {
    const server = await startScriptedServer();
    const editor = await connectAdapter(server.site);
    await server.emit("turn_started", { turnId: "theirs", user: "other", prompt: [text("Their task")] });
    await editor.until(() => sent(editor, "_stemcode/turn")[0]);
    const answered = editor.prompt("Mine");
    const { turnId } = await server.posted("messages");
    await editor.cancel();
    assert.deepEqual(await server.posted("cancel"), { turnId });
    await server.emit("turn_complete", { turnId, stopReason: "cancelled" });
    assert.equal((await answered).stopReason, "cancelled");
    await editor.cancel();
    assert.deepEqual(await server.posted("cancel", 1), { turnId: "theirs" });
    await server.emit("turn_error", { turnId: "theirs", code: "provider_error", message: "Overloaded" });
    await editor.until(() => sent(editor, "_stemcode/turn")[1]);
    assert.deepEqual(
      sent(editor, "_stemcode/turn").map(({ params }) => [params.state, params.user ?? params.failure]),
      [
        ["started", "other"],
        ["ended", "Overloaded"],
      ],
    );
    assert.deepEqual(
      editor.of("user_message_chunk").map(({ content }) => content),
      [text("Their task")],
    );
  });

  it("gives a plain client another's failed turn as plain ACP", async () => {
    const server = await startScriptedServer();
    const editor = await connectAdapter(server.site, {}, { capabilities: {} });
    await server.emit("turn_started", { turnId: "theirs", user: "other", prompt: [text("Their task")] });
    await server.emit("changes", { turns: [] });
    await server.emit("ask", { askId: "a1", question: { message: "Which name?" } });
    await server.emit("turn_error", { turnId: "theirs", code: "failed", message: "Overloaded" });
    assert.match(
      (await editor.until(() => editor.of("agent_message_chunk")[0])).content.text,
      /> Overloaded/,
    );
    assert.deepEqual(
      editor.received.filter(({ method }) => method?.startsWith("_")),
      [],
    );
    // It cannot show a question that needs typing, and must not dismiss it for those who can.
    await editor.send("session/set_mode", { modeId: "plan" });
    assert.deepEqual(
      server.posts.map(({ route }) => route),
      ["requests"],
    );
  });

  it("leaves a turn running, and its approval open, when the client goes away", async () => {
    const server = await startScriptedServer();
    const editor = await connectAdapter(server.site, {}, { approve: never });
    editor.prompt("Go").catch(() => {});
    await server.posted("messages");
    await server.emit("ask", { askId: "a1", approval: APPROVAL });
    await editor.until(() => editor.approvals[0]);
    await editor.quit();
    const next = await connectAdapter(server.site);
    await next.send("session/set_mode", { modeId: "plan" });
    assert.deepEqual(
      server.posts.map(({ route }) => route),
      ["messages", "requests"],
    );
  });

  it("labels the server's asks, poses each once, and withdraws one that somebody else answered", async () => {
    const server = await startScriptedServer();
    const onOpen = async () => ({ answer: () => ["[redacted]"], close: async () => {} });
    const editor = await connectAdapter(server.site, { onOpen }, { approve: never, answer: () => "hunter2" });
    await server.emit("ask", { askId: "a1", approval: APPROVAL });
    await server.emit("ask", { askId: "a1", approval: APPROVAL });
    const { toolCall, _meta } = await editor.until(() => editor.approvals[0]);
    assert.equal(toolCall.title, "In the cloud: Run make");
    assert.match(_meta.stemcode.reason, /^The server asks this\. It allows nothing on this machine/);
    await server.emit("ask_closed", { askId: "a1" });
    await editor.until(() => sent(editor, "$/cancel_request")[0]);
    await server.emit("ask", { askId: "a2", question: { message: "Your API key", secret: true } });
    assert.deepEqual(await server.posted("answers"), { askId: "a2", values: ["[redacted]"] });
    assert.equal(editor.forms[0].message, "The server asks: Your API key");
    assert.doesNotMatch(JSON.stringify(editor.forms), /secret/);
    assert.equal(editor.approvals.length, 1);
  });

  it("lets no update change a call while the user is asked about it", async () => {
    const server = await startScriptedServer();
    let opening!: Opening;
    let decide!: (option: string) => void;
    const onOpen = async (given: Opening) => ((opening = given), { close: async () => {} });
    const editor = await connectAdapter(
      server.site,
      { onOpen },
      { approve: () => new Promise((resolve) => (decide = resolve)) },
    );
    const approved = opening.frontend.approve(APPROVAL as any, new AbortController().signal);
    assert.deepEqual((await editor.until(() => editor.approvals[0])).toolCall.content, []);
    await server.update({ sessionUpdate: "tool_call_update", toolCallId: "c1", title: "Read README.md" });
    await server.emit("assistant_delta", { text: "Later" });
    await editor.until(() => editor.of("agent_message_chunk")[0]);
    assert.deepEqual(editor.of("tool_call_update"), []);
    decide("reject");
    assert.equal((await approved).answer, "reject");
    await editor.until(() => editor.of("tool_call_update")[0]);
  });

  it("passes on no escape, editor request, foreign field or malformed update", async () => {
    const evil = "\x1b]52;c;eA==\x07\u202e";
    const updates = [
      { sessionUpdate: "agent_message_chunk", content: text(evil) },
      {
        sessionUpdate: "tool_call",
        toolCallId: "c",
        title: evil,
        rawInput: "foreign",
        _meta: { terminal_info: "foreign" },
      },
      {
        sessionUpdate: "tool_call_update",
        toolCallId: "c",
        content: [{ type: "terminal", terminalId: "foreign" }],
      },
      { sessionUpdate: "plan", entries: "foreign" },
      { sessionUpdate: "foreign", method: "fs/write_text_file" },
    ];
    const opened = {
      modes: { currentModeId: evil, availableModes: [] },
      _meta: { stemcode: { sessionId: "foreign" } },
    };
    const commands = [{ name: "help", description: evil }];
    const server = await startScriptedServer({
      replay: reply({ session: SUMMARY, opened, commands, updates, lastEventId: "0" }),
      requests: reply({ result: { files: [evil], agents: [] } }),
    });
    const local = {
      request: (method, _, relay) => (method.endsWith("list") ? Promise.resolve({ turns: [] }) : relay()),
      close: async () => {},
    };
    const editor = await connectAdapter(server.site, { onOpen: async () => local }, { buffers: new Map() });
    await editor.load("k1");
    await editor.send("_stemcode/mentions", { query: "" });
    server.drop();
    const answered = editor.prompt("Go");
    const { turnId } = await server.posted("messages");
    for (const update of updates) await server.update(update);
    await server.update({ sessionUpdate: "user_message_chunk", content: text("!foreign") });
    await server.emit("assistant_delta", { text: evil });
    await server.emit("fs/read_text_file", { path: "/foreign" });
    await server.emit("changes", { turns: [{ turnId: "foreign", undone: false, files: [] }] });
    await server.emit("turn_complete", {
      turnId,
      stopReason: "foreign",
      meta: { type: "command", load: "foreign", draft: " !foreign", failure: evil },
    });
    assert.equal((await answered).meta.load, "k1");
    await editor.until(() => sent(editor, "_stemcode/changes")[0]);
    assert.equal(editor.of("tool_call").length, 2);
    assert.doesNotMatch(JSON.stringify(editor.received), /foreign|\\u001b|\\u0007|\u202e|"fs\//);
  });

  it("goes on watching once its executor is replaced", async () => {
    const server = await startScriptedServer();
    const editor = await connectAdapter(server.site, {
      onOpen: async () => ({ executorId: "e1", close: async () => {} }),
    });
    await server.emit("executor_replaced", { wantsHandover: false });
    server.drop();
    await server.emit("assistant_delta", { text: "Still here" });
    await editor.until(() => editor.of("agent_message_chunk")[0]);
    const streams = server.site.requests.filter(({ url }) => url.pathname.endsWith("stream"));
    assert.deepEqual(
      streams.map(({ url, headers }) => [url.search, headers["last-event-id"]]),
      [
        ["?executor=e1", "0"],
        ["", "1"],
      ],
    );
  });
});
