import { messageOf } from "@stemcode/core/base/errors";
import { spawnAgent } from "@stemcode/core/system/agent-process";
import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import type { Log } from "./log.ts";
import { describeWorkspace, planLaunch } from "./settings.ts";

const MOST_RESTARTS = 3;

/** Shows the findings of reviews in Problems, through `stemcode lsp`. */
export class Findings implements vscode.Disposable {
  readonly #extensionPath: string;
  readonly #log: Log;
  readonly #listeners: vscode.Disposable[];
  #client?: LanguageClient;
  #latest = Promise.resolve();

  constructor(extensionPath: string, log: Log) {
    this.#extensionPath = extensionPath;
    this.#log = log;
    this.#listeners = [
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.#restart()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (["command", "args"].some((name) => change.affectsConfiguration(`stemcode.${name}`)))
          this.#restart();
      }),
    ];
    this.#restart();
  }

  dispose(): void {
    for (const listener of this.#listeners) listener.dispose();
    void this.#latest.then(() => this.#stop());
  }

  #restart(): void {
    this.#latest = this.#latest
      .then(() => this.#stop())
      .then(() => this.#start())
      .catch((error: unknown) => this.#log.write("error", `Findings cannot be shown: ${messageOf(error)}`));
  }

  async #stop(): Promise<void> {
    await this.#client?.dispose().catch(() => {});
    this.#client = undefined;
  }

  async #start(): Promise<void> {
    if (describeWorkspace().type !== "open") return;
    const launch = planLaunch(this.#extensionPath, "lsp");
    const startServer = async () => {
      const { stdin, stdout, stderr } = spawnAgent(launch);
      stderr.setEncoding("utf8").on("data", (text: string) => this.#log.write("info", text));
      return { reader: stdout, writer: stdin };
    };
    let restarts = 0;
    this.#client = new QuietClient("stemcode.findings", "StemCode Findings", startServer, {
      documentSelector: [{ scheme: "file" }],
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue }),
        closed: () => ({
          action: restarts++ < MOST_RESTARTS ? CloseAction.Restart : CloseAction.DoNotRestart,
        }),
      },
    });
    await this.#client.start();
  }
}

/** Raises no pop-up at start-up: the chat view already explains an agent that cannot run, with the cure. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}
