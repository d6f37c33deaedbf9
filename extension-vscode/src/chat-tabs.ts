import { unwrapLine, wrapMessage } from "@stemcode/core/protocol/connections";
import type { HostMessage, ViewMessage } from "@stemcode/core/protocol/host";
import type { AgentProcess } from "@stemcode/core/system/agent-process";
import * as vscode from "vscode";
import type { DiffEditors } from "./diff-editors.ts";
import type { Log } from "./log.ts";
import { describeWorkspace } from "./settings.ts";
import { EDITOR_FEATURES, loadPage, serveInEditor } from "./view-page.ts";

const STATE_KEY = "tabs";
const TITLE_LENGTH = 30;

interface Tab {
  panel: vscode.WebviewPanel;
  /** The session that it was opened for. */
  sessionId: string;
  state: string;
  /** Its connection to the agent, or `wanted` while it waits for the agent to start. */
  connection?: number | "wanted";
}

interface Parts {
  agent: AgentProcess;
  log: Log;
  diffs: DiffEditors;
}

/** Chats in editor tabs. Each is one more connection to the agent that the side bar's view has started. */
export class ChatTabs {
  readonly #context: vscode.ExtensionContext;
  readonly #parts: Parts;
  readonly #toSideBar: (message: HostMessage) => void;
  readonly #tabs = new Set<Tab>();
  #isAgentRunning = false;
  #nextConnection = 1;
  #partialLine = "";

  constructor(context: vscode.ExtensionContext, parts: Parts, toSideBar: (message: HostMessage) => void) {
    this.#context = context;
    this.#parts = parts;
    this.#toSideBar = toSideBar;
  }

  open(sessionId: string, state: string): void {
    const existing = [...this.#tabs].find((tab) => sessionId && tab.sessionId === sessionId);
    if (existing) return existing.panel.reveal();
    const panel = vscode.window.createWebviewPanel("stemcode.tab", "StemCode", vscode.ViewColumn.Active, {
      retainContextWhenHidden: true,
    });
    const tab: Tab = { panel, sessionId, state };
    this.#tabs.add(tab);
    loadPage(panel.webview, this.#context.extensionUri, this.#parts.log, (message) =>
      this.#handle(tab, message),
    );
    panel.onDidDispose(() => {
      this.#tabs.delete(tab);
      this.#closeConnection(tab);
      this.#toSideBar({ type: "tabClosed", state: tab.state });
      void this.#save();
    });
  }

  /** A reload of the window closes the tabs without a word, so their drafts are given to the side bar afterwards. */
  handBackLost(): void {
    if (this.#tabs.size > 0) return;
    for (const state of this.#context.workspaceState.get<string[]>(STATE_KEY, []))
      this.#toSideBar({ type: "tabClosed", state });
    void this.#save();
  }

  /** The agent is ending. */
  disconnect(): void {
    this.#isAgentRunning = false;
    this.#partialLine = "";
    for (const tab of this.#tabs) {
      if (typeof tab.connection !== "number") continue;
      tab.connection = undefined;
      this.#post(tab, { type: "command", name: "stop" });
    }
  }

  /** Gives the tabs their part of what the agent has sent, and returns the rest, which is the side bar's. */
  takeOwn(message: HostMessage): HostMessage {
    if (message.type === "exited") {
      for (const tab of this.#tabs) if (tab.connection) this.#post(tab, message);
      for (const tab of this.#tabs) tab.connection = undefined;
      this.disconnect();
    } else if (message.type === "started") {
      this.#isAgentRunning = true;
      for (const tab of this.#tabs) {
        if (tab.connection === "wanted") this.#connect(tab);
        else this.#post(tab, { type: "command", name: "start" });
      }
    }
    if (message.type !== "acp") return message;
    const lines = message.text.split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? "";
    let text = "";
    for (const line of lines) {
      const wrapped = unwrapLine(line);
      const tab = wrapped && [...this.#tabs].find(({ connection }) => connection === wrapped.id);
      if (tab) this.#post(tab, { type: "acp", text: `${JSON.stringify(wrapped.message)}\n` });
      if (!wrapped) text += `${line}\n`;
    }
    return { type: "acp", text };
  }

  async #handle(tab: Tab, message: ViewMessage): Promise<unknown> {
    switch (message.type) {
      case "ready":
        this.#closeConnection(tab);
        this.#post(tab, {
          type: "init",
          workspace: describeWorkspace(),
          features: EDITOR_FEATURES,
          autoStart: true,
          state: tab.state,
        });
        return this.#post(tab, { type: "command", name: "focus" });
      case "start":
        this.#closeConnection(tab);
        if (this.#isAgentRunning) return this.#connect(tab);
        tab.connection = "wanted";
        return this.#toSideBar({ type: "command", name: "start" });
      case "stop":
        return this.#closeConnection(tab);
      case "acp":
        return this.#write(tab, JSON.parse(message.text));
      case "saveState":
        tab.state = message.state;
        return this.#save();
      case "status": {
        const { title = "New chat" } = message.status;
        tab.panel.title = title.length > TITLE_LENGTH ? `${title.slice(0, TITLE_LENGTH - 1)}…` : title;
        return undefined;
      }
      default:
        return serveInEditor(message, (reply) => this.#post(tab, reply), this.#parts);
    }
  }

  #connect(tab: Tab): void {
    tab.connection = this.#nextConnection++;
    this.#post(tab, { type: "started" });
  }

  #closeConnection(tab: Tab): void {
    this.#write(tab, undefined);
    tab.connection = undefined;
  }

  #write({ connection: id }: Tab, message: unknown): void {
    if (typeof id === "number") this.#parts.agent.write(`${JSON.stringify(wrapMessage({ id, message }))}\n`);
  }

  #post(tab: Tab, message: HostMessage): void {
    if (this.#tabs.has(tab)) void tab.panel.webview.postMessage(message);
  }

  #save(): Thenable<void> {
    return this.#context.workspaceState.update(
      STATE_KEY,
      [...this.#tabs].map(({ state }) => state),
    );
  }
}
