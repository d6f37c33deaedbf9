// An ACP client on the built binary's stdio. Every message from the agent is checked against the schema.
import { client, RequestError } from "@agentclientprotocol/sdk";
import assert from "node:assert/strict";
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { findFault } from "./acp-schema.ts";
import { afterTest } from "./cleanup.ts";
import { gate } from "./wait.ts";

export interface EditorOptions {
  args?: string[];
  env?: Record<string, string | undefined>;
  /** Replaces the default, which has notices, forms and StemCode's notifications. */
  capabilities?: object;
  /** An option id (`once`, `always`, `reject`, `preview`) or a whole response. The default is `once`. */
  approve?: (request: any) => unknown;
  /** The form's answer, a whole response, or undefined to dismiss it. */
  answer?: (request: any) => unknown;
  /** Turns on `fs/*`. Paths in it are open, unsaved buffers; others are read from and written to the disk. */
  buffers?: Map<string, string>;
  /** Skips `initialize` and `session/new`. */
  bare?: boolean;
}

export type Editor = Awaited<ReturnType<typeof connectEditor>>;

export async function connectEditor(child: ChildProcess, cwd: string, options: EditorOptions) {
  const { buffers } = options;
  const updates: any[] = [];
  const approvals: any[] = [];
  const forms: any[] = [];
  /** Everything that the agent sent, in order. */
  const received: any[] = [];
  const faults: string[] = [];
  const asked = new Map();
  const activity = gate();
  const exited = once(child, "close").then(([code]) => code as number | null);
  let stderr = "";
  child.stderr!.on("data", (chunk) => (stderr += chunk));
  child.stdin!.on("error", () => {});

  const readable = new ReadableStream({
    start(controller) {
      let open = true;
      const lines = createInterface({ input: child.stdout! });
      lines.on("close", () => open && controller.close());
      lines.on("line", (line) => {
        try {
          const message = JSON.parse(line);
          const fault = findFault(message, asked.get(message.id));
          if (fault) faults.push(fault);
          received.push(message);
          if (message.method === "session/update") updates.push(message.params.update);
          activity.signal();
          if (controller.desiredSize !== null) controller.enqueue(message);
        } catch (error) {
          open = false;
          if (error instanceof SyntaxError) faults.push(`not JSON on stdout: ${line}`);
        }
      });
    },
  });
  const writable = new WritableStream({
    write(message) {
      if (message.method && "id" in message) asked.set(message.id, message.method);
      child.stdin!.write(`${JSON.stringify(message)}\n`);
    },
  });

  const { agent } = client()
    .onNotification("*", () => {})
    .onRequest("session/request_permission", async ({ params }): Promise<any> => {
      approvals.push(params);
      activity.signal();
      const reply = (await options.approve?.(params)) ?? "once";
      return typeof reply === "string" ? { outcome: { outcome: "selected", optionId: reply } } : reply;
    })
    .onRequest("elicitation/create", async ({ params }): Promise<any> => {
      forms.push(params);
      activity.signal();
      const answer: any = await options.answer?.(params);
      return answer === undefined
        ? { action: "cancel" }
        : answer.action
          ? answer
          : { action: "accept", content: { answer } };
    })
    .onRequest("fs/read_text_file", ({ params: { path } }) => {
      try {
        return { content: buffers?.get(path) ?? readFileSync(path, "utf8") };
      } catch {
        throw RequestError.resourceNotFound(path);
      }
    })
    .onRequest("fs/write_text_file", ({ params: { path, content } }) => {
      if (buffers?.has(path)) buffers.set(path, content);
      else writeFileSync(path, content);
    })
    .connect({ readable, writable });

  const editor = {
    child,
    updates,
    approvals,
    forms,
    received,
    exited,
    sessionId: "",
    initialized: undefined as any,
    stderr: () => stderr,
    request: (method: string, params: object = {}): Promise<any> => agent.request(method, params),
    /** A request about the current session. */
    send: (method: string, params: object = {}): Promise<any> =>
      agent.request(method, { sessionId: editor.sessionId, ...params }),
    async newSession(params = {}) {
      const session = await editor.request("session/new", { cwd, mcpServers: [], ...params });
      editor.sessionId = session.sessionId;
      return session;
    },
    load(sessionId: string, params = {}) {
      editor.sessionId = sessionId;
      return editor.send("session/load", { cwd, mcpServers: [], ...params });
    },
    /** The response, with `meta` (its `_meta.stemcode`), and the `text` and `updates` that came on the way. */
    async prompt(prompt: string | object[]) {
      const from = updates.length;
      const response = await editor.send("session/prompt", {
        prompt: typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
      });
      const during = updates.slice(from);
      const text = during
        .map((update) => (update.sessionUpdate === "agent_message_chunk" ? update.content.text : ""))
        .join("");
      return { ...response, meta: response._meta?.stemcode, text, updates: during };
    },
    notify: (method: string, params: object) => agent.notify(method, params),
    cancel: () => agent.notify("session/cancel", { sessionId: editor.sessionId }),
    of: (kind: string) => updates.filter((update) => update.sessionUpdate === kind),
    /** The titles and descriptions of the notices so far. */
    notices: () =>
      editor.of("notice").map(({ title, description }) => [title, description].filter(Boolean).join("\n")),
    /** How each finished call ended, in order. */
    outcomes: () => editor.of("tool_call_update").flatMap((update) => update._meta?.stemcode?.outcome ?? []),
    /** Waits until a check of what has arrived is true. */
    until: <T>(check: () => T) => activity.until(check),
    /** Ends stdin, as a closing editor does. */
    quit() {
      child.stdin!.end();
      return exited;
    },
    kill() {
      child.kill("SIGKILL");
      return exited;
    },
  };

  afterTest(async (passed) => {
    await (passed ? editor.quit() : editor.kill());
    if (!passed && stderr) console.log(`agent stderr:\n${stderr}`);
    assert.deepEqual(faults, [], "the agent broke the ACP schema");
  });

  if (!options.bare) {
    const clientCapabilities = {
      ...(options.capabilities ?? {
        session: { notices: {}, compaction: {} },
        elicitation: { form: {} },
        _meta: { stemcode: {} },
      }),
      ...(buffers && { fs: { readTextFile: true, writeTextFile: true } }),
    };
    editor.initialized = await editor.request("initialize", { protocolVersion: 1, clientCapabilities });
    await editor.newSession();
  }
  return editor;
}
