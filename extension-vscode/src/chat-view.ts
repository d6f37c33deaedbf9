import { type HostFeature, type HostMessage, type ViewMessage } from "@stemcode/core/protocol/host";
import { CONNECTIONS_VARIABLE } from "@stemcode/core/protocol/connections";
import * as vscode from "vscode";
import type { AgentProcess } from "./agent-process.ts";
import { ChatTabs } from "./chat-tabs.ts";
import type { DiffEditors } from "./diff-editors.ts";
import { onFileSaved } from "./documents.ts";
import type { Log } from "./log.ts";
import type { ReviewMarks } from "./review-marks.ts";
import { describeWorkspace, planLaunch, readSetting } from "./settings.ts";
import type { StatusItem } from "./status-item.ts";
import { EDITOR_FEATURES, loadPage, serveInEditor } from "./view-page.ts";

const VIEW_ID = "stemcode.chat";
const STATE_KEY = "view";

const FEATURES = [...EDITOR_FEATURES, "review", "toolbar", "notify"] as HostFeature[];

interface Parts {
  agent: AgentProcess;
  log: Log;
  diffs: DiffEditors;
  marks: ReviewMarks;
  status: StatusItem;
}

/** The webview, and the host's side of the contract with the chat view inside it. */
export class ChatView implements vscode.WebviewViewProvider, vscode.Disposable {
  readonly #context: vscode.ExtensionContext;
  readonly #parts: Parts;
  readonly #subscriptions: vscode.Disposable;
  readonly #tabs: ChatTabs;
  #view?: vscode.WebviewView;
  /** Messages for a page that is not ready yet. Absent once it is. */
  #held?: HostMessage[] = [];

  constructor(context: vscode.ExtensionContext, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    this.#tabs = new ChatTabs(context, parts, (message) =>
      this.isLoaded || message.type === "tabClosed" ? this.post(message) : void this.show(message),
    );
    const update = (): void => {
      if (!this.#held) this.#init();
    };
    this.#subscriptions = vscode.Disposable.from(
      // The page is the ACP client, so it has to live on while it is hidden.
      vscode.window.registerWebviewViewProvider(VIEW_ID, this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      onFileSaved((path) => {
        // Without a page there is no agent to tell, and an old save must not be reported later.
        if (!this.#held) this.post({ type: "saved", path });
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(update),
      vscode.workspace.onDidChangeWorkspaceFolders(update),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("stemcode.workingDirectory")) update();
      }),
    );
  }

  get isLoaded(): boolean {
    return this.#view !== undefined;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.#view = view;
    loadPage(view.webview, this.#context.extensionUri, this.#parts.log, (message) => this.#handle(message));
    view.onDidChangeVisibility(() => this.#updateBadge());
    view.onDidDispose(() => {
      if (this.#view !== view) return;
      this.#view = undefined;
      this.#held = [];
      void this.#reset();
    });
  }

  post(message: HostMessage): void {
    if (this.#held) this.#held.push(message);
    else void this.#view?.webview.postMessage(message);
  }

  /** Brings the view into sight, and gives it the message. */
  async show(message: HostMessage): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    this.post(message);
  }

  dispose(): void {
    this.#subscriptions.dispose();
  }

  async #handle(message: ViewMessage): Promise<unknown> {
    const { agent, marks, status } = this.#parts;
    switch (message.type) {
      case "ready": {
        const held = this.#held ?? [];
        this.#held = undefined;
        const reset = this.#reset();
        this.#init();
        this.#tabs.handBackLost();
        for (const early of held) this.post(early);
        return reset;
      }
      case "start":
        this.#tabs.disconnect();
        return agent.start(
          () => {
            const launch = planLaunch(this.#context.extensionPath);
            return { ...launch, env: { ...launch.env, [CONNECTIONS_VARIABLE]: "1" } };
          },
          (reply) => this.post(this.#tabs.takeOwn(reply)),
        );
      case "stop":
        this.#tabs.disconnect();
        return agent.stop();
      case "acp":
        return agent.write(message.text);
      case "saveState":
        return this.#context.workspaceState.update(STATE_KEY, message.state);
      case "status":
        status.update(message.status);
        return this.#updateBadge();
      case "review":
        return marks.update(message.files);
      case "notify":
        return this.#notify(message.text);
      case "openTab":
        return this.#tabs.open(message.sessionId, message.state);
      default:
        return serveInEditor(message, (reply) => this.post(reply), this.#parts);
    }
  }

  async #notify(text: string): Promise<void> {
    if (this.#view?.visible && vscode.window.state.focused) return;
    // VS Code would make a link of `[words](command:…)`.
    const plain = text.replaceAll("](", "] (");
    if (await vscode.window.showInformationMessage(`StemCode: ${plain}`, "Show"))
      await this.show({ type: "command", name: "focus" });
  }

  #init(): void {
    this.post({
      type: "init",
      workspace: describeWorkspace(),
      // A server streams a session to one view of a window.
      features: readSetting("connected") ? FEATURES : [...FEATURES, "openTab"],
      autoStart: readSetting("autoStart"),
      state: this.#context.workspaceState.get(STATE_KEY),
    });
  }

  /** Drops everything that belonged to the page before. */
  #reset(): Promise<unknown> {
    const { agent, diffs, marks, status } = this.#parts;
    this.#tabs.disconnect();
    marks.update([]);
    status.update({ state: "stopped", waiting: 0 });
    return Promise.all([agent.stop(), diffs.closeProposed()]);
  }

  #updateBadge(): void {
    if (!this.#view) return;
    const value = this.#view.visible ? 0 : this.#parts.status.waiting;
    // Zero hides the badge; `undefined` would leave the last one on the activity bar.
    this.#view.badge = { value, tooltip: value > 0 ? "Waiting for you" : "" };
  }
}
