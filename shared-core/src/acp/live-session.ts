import type { SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk";
import { listProfiles } from "../agent/profiles.ts";
import type { AgentSession } from "../agent/session.ts";
import type { SessionControl } from "../commands/command.ts";
import type { Configuration } from "../config/settings-schema.ts";
import { StemError } from "../base/errors.ts";
import type { Additions, Profile } from "../protocol/executor.ts";
import {
  CHANGES_NOTIFICATION,
  type ChangesNotification,
  type DisplayMeta,
  metaOf,
  withMeta,
} from "../protocol/meta.ts";
import type { ActiveProvider } from "../providers/models/remembered.ts";
import type { Conversation } from "../session/conversation.ts";
import type { Choices } from "../session/entries.ts";
import type { SessionStore } from "../session/store.ts";
import type { Channel } from "../protocol/client/channel.ts";
import { chooseToolOutput, describeSelections } from "./options.ts";
import { type AgentOptions, type Place, wireSession, type Wiring } from "./wiring.ts";

/** A session that a client has open. Commands such as `/new` can put another conversation behind it. */
export class LiveSession implements SessionControl {
  readonly channel: Channel;
  readonly store: SessionStore;
  readonly home: string;
  readonly env: NodeJS.ProcessEnv;
  readonly hosted: boolean;
  #options: AgentOptions;
  #place: Place;
  #wiring: Wiring;
  #work: { stop: AbortController; done: Promise<unknown> } | undefined;

  private constructor(options: AgentOptions, channel: Channel, place: Place, wiring: Wiring) {
    ({ store: this.store, home: this.home, env: this.env } = options);
    this.hosted = options.hosting !== undefined;
    this.channel = channel;
    this.#options = options;
    this.#place = place;
    this.#wiring = wiring;
  }

  static async open(
    options: AgentOptions,
    channel: Channel,
    place: Place,
    conversation: Conversation,
  ): Promise<LiveSession> {
    return new LiveSession(options, channel, place, await wireSession(options, channel, place, conversation));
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
      modelFlag: this.#options.flags.model,
    });
  }

  async reload(): Promise<void> {
    const wiring = this.#wiring;
    const commands = JSON.stringify(wiring.additions.commands);
    await this.#announcing(async () => {
      await wiring.workplace.reload();
      wiring.additions = await wiring.session.executor.listAdditions({});
    });
    if (JSON.stringify(wiring.additions.commands) !== commands) await this.announceCommands();
  }

  async choose(choices: Choices): Promise<void> {
    await this.#announcing(() => this.session.conversation.append({ type: "choices", choices }));
  }

  async switchTo(conversation: Conversation): Promise<void> {
    await this.#announcing(async () => {
      const next = await wireSession(this.#options, this.channel, this.#place, conversation).catch(
        async (error: unknown) => {
          await conversation.close();
          throw error;
        },
      );
      await this.#release();
      this.#wiring = next;
    });
  }

  async announceCommands(): Promise<void> {
    const { listAvailableCommands } = await import("../commands/catalogue.ts");
    this.session.emit({
      sessionUpdate: "available_commands_update",
      availableCommands: listAvailableCommands(this.additions(), this.hosted),
    });
  }

  /** Tells a StemCode client how much tool output to show. */
  announceDisplay(): void {
    if (!metaOf(this.channel.capabilities)) return;
    const meta = withMeta<DisplayMeta>({ toolOutput: this.toolOutput() });
    this.session.emit({ sessionUpdate: "session_info_update", ...meta });
  }

  /** Tells the client of models that the provider has gained or lost. */
  async announceModels(): Promise<void> {
    if (!this.session.frontend.attended) return;
    const { refreshListing } = await import("../providers/models/refresh.ts");
    if (await refreshListing({ provider: this.provider(), home: this.home, env: this.env }))
      this.session.emit({
        sessionUpdate: "config_option_update",
        configOptions: this.describe().configOptions,
      });
  }

  /** Tells a StemCode client what there is to review. */
  async announceChanges(): Promise<void> {
    const { client, capabilities, sessionId } = this.channel;
    if (!metaOf(capabilities)) return;
    const turns = await this.session.executor.listChanges({});
    await client.notify<ChangesNotification>(CHANGES_NOTIFICATION, { sessionId, turns }).catch(() => {});
  }

  /** Runs the session's one piece of work, which `cancel` can stop. */
  async work<T>(task: (signal: AbortSignal) => Promise<T>, request: AbortSignal): Promise<T> {
    // Clients send a cancel and the next prompt back to back.
    while (this.#work?.stop.signal.aborted) await this.#work.done;
    if (this.#work)
      throw new StemError("usage", "This session is busy. Wait for the turn to end, or cancel it.");
    const stop = new AbortController();
    const result = task(AbortSignal.any([stop.signal, request])).finally(() => (this.#work = undefined));
    this.#work = { stop, done: result.catch(() => {}) };
    return result;
  }

  /** Resolves once the work has stopped. */
  async cancel(): Promise<void> {
    this.#work?.stop.abort();
    await this.#work?.done;
  }

  async close(): Promise<void> {
    await this.cancel();
    await this.#release();
  }

  async #release(): Promise<void> {
    const { executor, conversation } = this.session;
    await executor.close().finally(() => conversation.close());
  }

  async #announcing(change: () => Promise<unknown>): Promise<void> {
    const before = this.describe();
    const toolOutput = this.toolOutput();
    await change();
    if (this.toolOutput() !== toolOutput) this.announceDisplay();
    const { modes, configOptions } = this.describe();
    const { currentModeId } = modes;
    if (currentModeId !== before.modes.currentModeId)
      this.session.emit({ sessionUpdate: "current_mode_update", currentModeId });
    if (JSON.stringify(configOptions) !== JSON.stringify(before.configOptions)) {
      this.session.emit({ sessionUpdate: "config_option_update", configOptions });
    }
  }
}
