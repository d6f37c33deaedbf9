import type {
  LoadSessionResponse,
  PromptResponse,
  SessionConfigOption,
  SessionModeState,
} from "@agentclientprotocol/sdk";
import { listProfiles } from "../agent/profiles.ts";
import type { AgentSession } from "../agent/session.ts";
import { usageUpdates } from "../agent/updates.ts";
import type { HostRules } from "../commands/host.ts";
import type { Configuration } from "../config/settings-schema.ts";
import type { BackendSession, OpenParams, Prompt } from "../protocol/agent/backend.ts";
import { type Subscriber, Subscribers } from "../protocol/agent/subscribers.ts";
import type { Additions, Profile, CommitRequest } from "../protocol/executor.ts";
import type { SessionMethod, SessionParams, SessionResults } from "../protocol/extensions.ts";
import {
  CHANGES_NOTIFICATION,
  type ClientMeta,
  type DisplayMeta,
  metaOf,
  type SessionMeta,
  withMeta,
} from "../protocol/meta.ts";
import type { ActiveProvider } from "../providers/models/remembered.ts";
import type { Choices } from "../session/entries.ts";
import type { SessionStore } from "../session/store.ts";
import { chooseToolOutput, describeSelections } from "./options.ts";
import { answerPrompt } from "./prompt.ts";
import { Replay } from "./replay.ts";
import { REQUESTS, type RequestTarget } from "./requests.ts";
import { type SessionSetup, wireSession, type Wiring } from "./wiring.ts";
import { WorkQueue } from "./work-queue.ts";

/** A session whose loop runs in this process: a local one, or a server's in the replica that owns it. */
export class LiveSession implements BackendSession, RequestTarget {
  readonly id: string;
  readonly params: OpenParams;
  readonly store: SessionStore;
  readonly home: string;
  readonly env: NodeJS.ProcessEnv;
  readonly host: HostRules;
  readonly subscribers: Subscribers;
  readonly #modelFlag?: string;
  readonly #queue = new WorkQueue();
  readonly #replay = new Replay();
  #wiring!: Wiring;

  private constructor(setup: SessionSetup, opener: Subscriber) {
    ({ params: this.params, store: this.store, home: this.home, env: this.env, host: this.host } = setup);
    this.id = setup.conversation.id;
    this.#modelFlag = setup.flags.model;
    this.subscribers = new Subscribers(opener);
  }

  static async open(setup: SessionSetup, opener: Subscriber): Promise<LiveSession> {
    const live = new LiveSession(setup, opener);
    const { subscribers } = live;
    live.#wiring = await wireSession(setup, subscribers.frontend, (update) => {
      live.#replay.note(update);
      subscribers.send(update);
    });
    subscribers.editorTimeoutSeconds = () =>
      live.configuration().settings.Application.Tools.acpRequestTimeoutSeconds;
    return live;
  }

  get session(): AgentSession {
    return this.#wiring.session;
  }

  get root(): string {
    return this.#wiring.workplace.root();
  }

  configuration(): Configuration {
    return this.#wiring.workplace.configuration();
  }

  provider(): ActiveProvider {
    return this.#wiring.provider();
  }

  profiles(): Profile[] {
    return listProfiles(this.additions().profiles);
  }

  additions(): Additions {
    return this.#wiring.additions;
  }

  toolOutput(): DisplayMeta["toolOutput"] {
    const usual = this.configuration().settings.Application.Tools.toolOutput;
    return chooseToolOutput(this.session.conversation.choices, this.additions().profiles, usual);
  }

  learnSecret(secret: string): void {
    this.#wiring.workplace.redactor.addProviderKey(secret);
  }

  redact(text: string): string {
    return this.#wiring.workplace.redactor.redact(text);
  }

  describe(): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
    return describeSelections({
      home: this.home,
      settings: this.configuration().settings.Application.Provider,
      choices: this.session.conversation.choices,
      profiles: this.additions().profiles,
      modelFlag: this.#modelFlag,
    });
  }

  async reload(): Promise<void> {
    const wiring = this.#wiring;
    const commands = JSON.stringify(wiring.additions.commands);
    await this.#announcing(async () => {
      await wiring.workplace.reload();
      wiring.additions = await wiring.session.executor.listAdditions({});
    });
    if (JSON.stringify(wiring.additions.commands) !== commands) await this.#announceCommands();
  }

  async choose(choices: Choices): Promise<void> {
    await this.#announcing(() => this.session.conversation.append({ type: "choices", choices }));
  }

  async subscribe(subscriber: Subscriber, replay: boolean): Promise<LoadSessionResponse> {
    const { conversation } = this.session;
    const add = () => this.subscribers.add(subscriber);
    this.subscribers.remove(subscriber);
    if (replay) {
      await this.#replay.send(conversation, subscriber, add);
      for (const update of usageUpdates(conversation)) void subscriber.send(update);
    } else add();
    // After the reply: a client drops updates for a session that it does not know yet.
    setImmediate(() => void this.#announceAll(subscriber).catch(() => {}));
    return {
      ...this.describe(),
      ...withMeta<SessionMeta>({ sessionId: this.id, provider: this.provider().id }),
    };
  }

  hasTurn(turnId?: string): boolean {
    const { conversation } = this.session;
    if (this.#queue.has(turnId)) return true;
    if (turnId === undefined) return conversation.last("user") !== undefined;
    return conversation.entries.some((entry) => "turnId" in entry && entry.turnId === turnId);
  }

  /** A prompt with the id of an unfinished turn continues that turn, which is how a server's replica takes over. */
  async prompt(prompt: Prompt, signal: AbortSignal): Promise<PromptResponse> {
    const { subscribers } = this;
    const run = async (stop: AbortSignal) => {
      subscribers.beginTurn(prompt, () => this.#wiring.workplace.redactor.redactAll(prompt.prompt));
      const ending = await answerPrompt(this, prompt, stop).then(
        (response) => ({ response }),
        (error: unknown) => ({ error }),
      );
      await this.announceChanges().catch(() => {});
      this.#replay.endTurn();
      subscribers.endTurn(ending);
      if ("error" in ending) throw ending.error;
      return ending.response;
    };
    return (await this.#queue.run(run, signal, prompt.turnId)) ?? { stopReason: "cancelled" };
  }

  cancel(): void {
    this.#queue.stopRunning();
  }

  request<Method extends SessionMethod>(
    method: Method,
    params: SessionParams<Method>,
    signal: AbortSignal,
  ): Promise<SessionResults[Method]> {
    return REQUESTS[method](this, params, signal);
  }

  async recordCommand({
    turnId,
    text,
    message,
  }: {
    turnId: string;
    text: string;
    message: string;
  }): Promise<void> {
    // In the middle of a turn it would come between a call and its result.
    if (this.#queue.has()) return;
    const command = { turnId, text: this.redact(text), message: this.redact(message) };
    await this.session.conversation.append({ type: "command", ...command });
  }

  async commit(request: CommitRequest, signal: AbortSignal): Promise<void> {
    const commit = async (stop: AbortSignal) =>
      (await import("../agent/commit.ts")).commitChanges(this.session, request, stop);
    await this.#queue.run(commit, signal);
    if (request.now) await this.announceChanges();
  }

  async finish(request: CommitRequest, signal: AbortSignal): Promise<void> {
    await this.#queue.stopAll();
    await this.commit(request, signal);
  }

  async close(): Promise<void> {
    const { executor, conversation } = this.session;
    await this.#queue.stopAll();
    await executor.close().finally(() => conversation.close());
  }

  /** Tells StemCode's own clients what there is to review. */
  async announceChanges(): Promise<void> {
    if (this.subscribers.takeExtensions)
      this.subscribers.notify(CHANGES_NOTIFICATION, { turns: await this.session.executor.listChanges({}) });
  }

  async #announceAll({ capabilities }: Subscriber): Promise<void> {
    if (metaOf<ClientMeta>(capabilities)?.oneShot) return this.#announceDisplay();
    await this.#announceCommands();
    this.#announceDisplay();
    if (this.session.conversation.last("user")) await this.announceChanges();
    if (!this.session.frontend.attended) return;
    // The provider may have gained or lost models.
    const { refreshListing } = await import("../providers/models/refresh.ts");
    if (await refreshListing({ provider: this.provider(), home: this.home, env: this.env }))
      this.session.emit({
        sessionUpdate: "config_option_update",
        configOptions: this.describe().configOptions,
      });
  }

  async #announceCommands(): Promise<void> {
    const { listAvailableCommands } = await import("../commands/catalogue.ts");
    this.session.emit({
      sessionUpdate: "available_commands_update",
      availableCommands: listAvailableCommands(this.additions(), this.host),
    });
  }

  /** Tells StemCode's own clients how much tool output to show. */
  #announceDisplay(): void {
    const meta = withMeta<DisplayMeta>({ toolOutput: this.toolOutput() });
    if (this.subscribers.takeExtensions) this.session.emit({ sessionUpdate: "session_info_update", ...meta });
  }

  async #announcing(change: () => Promise<unknown>): Promise<void> {
    const before = this.describe();
    const toolOutput = this.toolOutput();
    await change();
    if (this.toolOutput() !== toolOutput) this.#announceDisplay();
    const { modes, configOptions } = this.describe();
    const { currentModeId } = modes;
    if (currentModeId !== before.modes.currentModeId)
      this.session.emit({ sessionUpdate: "current_mode_update", currentModeId });
    if (JSON.stringify(configOptions) !== JSON.stringify(before.configOptions)) {
      this.session.emit({ sessionUpdate: "config_option_update", configOptions });
    }
  }
}
