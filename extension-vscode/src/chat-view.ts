import { messageOf } from "@stemcode/core/base/errors";
import {
  contentSecurityPolicy,
  type HostAction,
  type HostFeature,
  type HostMessage,
  type ViewMessage,
} from "@stemcode/core/protocol/host";
import * as vscode from "vscode";
import type { AgentProcess } from "./agent-process.ts";
import type { DiffEditors } from "./diff-editors.ts";
import { listUnsaved, onFileSaved, openFile, openLink, readBuffer, writeBuffer } from "./documents.ts";
import type { Log } from "./log.ts";
import type { ReviewMarks } from "./review-marks.ts";
import { describeWorkspace, planLaunch, readSetting } from "./settings.ts";
import type { StatusItem } from "./status-item.ts";

const VIEW_ID = "stemcode.chat";
const STATE_KEY = "view";

const ACTIONS: Record<HostAction, string> = {
  openLogs: "stemcode.openLogs",
  openSettings: "stemcode.openAgentSettings",
  openHostSettings: "stemcode.openSettings",
  openFolder: "vscode.openFolder",
  trustWorkspace: "workbench.trust.manage",
};
const FEATURES = [
  "openFile",
  "openDiff",
  "buffers",
  "listBuffers",
  "review",
  "toolbar",
  "notify",
  ...Object.keys(ACTIONS),
] as HostFeature[];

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
  #view?: vscode.WebviewView;
  /** Messages for a page that is not ready yet. Absent once it is. */
  #held?: HostMessage[] = [];

  constructor(context: vscode.ExtensionContext, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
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
    const { webview } = view;
    const root = this.#context.extensionUri;
    const url = (path: string): string => webview.asWebviewUri(vscode.Uri.joinPath(root, path)).toString();
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [root] };
    webview.html = `<!doctype html>
<html lang="en">
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${contentSecurityPolicy(webview.cspSource)}">
  <link rel="stylesheet" href="${url("dist/chat-view/chat-view.css")}">
  <link rel="modulepreload" href="${url("dist/chat-view/chat-view.js")}">
  <script type="module" src="${url("webview.js")}"></script>
</html>`;
    webview.onDidReceiveMessage((message: ViewMessage) => {
      this.#handle(message).catch((error: unknown) => {
        this.#parts.log.write("error", `${message.type}: ${messageOf(error)}`);
        void vscode.window.showErrorMessage(`StemCode: ${messageOf(error)}`);
      });
    });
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
    const { agent, log, diffs, marks, status } = this.#parts;
    switch (message.type) {
      case "ready": {
        const held = this.#held ?? [];
        this.#held = undefined;
        const reset = this.#reset();
        this.#init();
        for (const early of held) this.post(early);
        return reset;
      }
      case "start":
        return agent.start(
          () => planLaunch(this.#context.extensionPath),
          (reply) => this.post(reply),
        );
      case "stop":
        return agent.stop();
      case "acp":
        return agent.write(message.text);
      case "saveState":
        return this.#context.workspaceState.update(STATE_KEY, message.state);
      case "status":
        status.update(message.status);
        return this.#updateBadge();
      case "log":
        return log.write(message.level, message.text);
      case "openLink":
        return openLink(message.url);
      case "openFile":
        return openFile(message.path, message.line);
      case "openDiff":
        return diffs.open(message);
      case "closeDiffs":
        return diffs.closeProposed();
      case "readBuffer":
        return this.post({ type: "reply", id: message.id, text: readBuffer(message.path) });
      case "listBuffers":
        return this.post({ type: "reply", id: message.id, text: JSON.stringify(listUnsaved()) });
      case "writeBuffer": {
        const error = await writeBuffer(message.path, message.text).then(() => undefined, messageOf);
        return this.post({ type: "reply", id: message.id, error });
      }
      case "review":
        return marks.update(message.files);
      case "notify":
        return this.#notify(message.text);
      case "action":
        return vscode.commands.executeCommand(ACTIONS[message.action]);
      default:
        // The rest need features that this host does not list.
        return undefined;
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
      features: FEATURES,
      autoStart: readSetting("autoStart"),
      state: this.#context.workspaceState.get(STATE_KEY),
    });
  }

  /** Drops everything that belonged to the page before. */
  #reset(): Promise<unknown> {
    const { agent, diffs, marks, status } = this.#parts;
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
