import type { LoadSessionResponse, PromptRequest, PromptResponse } from "@agentclientprotocol/sdk";
import type { CommandRequest } from "../executor.ts";
import { type CloseMeta, metaOf, type PromptMeta, type PromptRequestMeta, withMeta } from "../meta.ts";
import { leadingText, parseCommand, refuseEmpty } from "../parse-command.ts";
import type { Channel } from "./acp-subscriber.ts";
import type { BackendSession } from "./backend.ts";
import type { OpenSessions } from "./open-sessions.ts";
import type { Subscriber } from "./subscribers.ts";

export type TypedCommand = CommandRequest & { turnId: string; text: string };

/**
 * One connection's use of one session. After a command such as `/new` it follows another session under the same
 * `channel.sessionId`, because a plain ACP client cannot be told of a new id.
 */
export class Subscription {
  session: BackendSession;
  readonly channel: Channel;
  readonly subscriber: Subscriber;
  readonly sessions: OpenSessions;
  /** This client's prompts that have no response yet. */
  readonly #prompts = new Map<AbortController, { session: BackendSession; ended: Promise<unknown> }>();

  constructor(sessions: OpenSessions, session: BackendSession, channel: Channel, subscriber: Subscriber) {
    this.sessions = sessions;
    this.session = session;
    this.channel = channel;
    this.subscriber = subscriber;
  }

  /** `switchSession` answers `/new` and `/resume`, which do not wait in the queue. */
  prompt(
    request: PromptRequest,
    stop: AbortController,
    switchSession: (command: TypedCommand) => Promise<PromptResponse>,
  ): Promise<PromptResponse> {
    const { session, sessions, subscriber: sender } = this;
    const { prompt } = request;
    refuseEmpty(prompt);
    const wanted: unknown = metaOf<PromptRequestMeta>(request)?.turnId;
    const isUsable = typeof wanted === "string" && /^[\w-]{1,64}$/.test(wanted) && !session.hasTurn(wanted);
    const turnId = isUsable ? wanted : crypto.randomUUID();
    const text = leadingText(prompt);
    const command = parseCommand(text);
    const noteLeft = (response: PromptResponse): PromptResponse =>
      this.session !== session && sessions.isOpen(session)
        ? { ...response, ...withMeta({ ...metaOf<PromptMeta>(response), left: session.id }) }
        : response;
    if (command?.name === "new" || command?.name === "resume")
      return switchSession({ ...command, turnId, text })
        .then(noteLeft)
        .finally(this.#track(stop));
    sessions.notePrompt(session);
    const answered = session.prompt({ turnId, prompt, sender }, stop.signal).then(async (response) => {
      // A command such as `/fork` has written another session.
      const id = metaOf<PromptMeta>(response)?.load ?? session.id;
      if (id !== session.id) await this.follow(await this.open(id));
      return noteLeft(response);
    });
    return answered.finally(this.#track(stop, answered));
  }

  /** Stops this client's prompts, running or queued, or with none the turn that it is watching. */
  cancel(): void {
    if (this.#prompts.size === 0) this.session.cancel();
    for (const stop of this.#prompts.keys()) stop.abort();
  }

  /** Stops this client's prompts to the session, all but the one that `except` belongs to, and waits for their end. */
  async stopPrompts(except?: AbortSignal): Promise<void> {
    const own = [...this.#prompts].filter(
      ([stop, { session }]) => stop.signal !== except && session === this.session,
    );
    for (const [stop] of own) stop.abort();
    await Promise.allSettled(own.map(([, { ended }]) => ended));
  }

  /** Opens a session, or without an id a new one, in this one's folders. */
  open(id?: string, fork?: boolean): Promise<BackendSession> {
    const { session: previous, subscriber: opener } = this;
    return this.sessions.open({ id, fork, params: previous.params, opener, previous });
  }

  /** Moves to another session. The one before goes on as it is. */
  async follow(next: BackendSession): Promise<void> {
    const { session: previous, subscriber } = this;
    const { modes, configOptions } = await this.subscribe(next, false);
    previous.subscribers.remove(subscriber);
    await this.sessions.closeIfUnused(previous);
    if (modes)
      await subscriber.send({ sessionUpdate: "current_mode_update", currentModeId: modes.currentModeId });
    if (configOptions) await subscriber.send({ sessionUpdate: "config_option_update", configOptions });
  }

  async subscribe(session: BackendSession, replay: boolean): Promise<LoadSessionResponse> {
    const response = await session.subscribe(this.subscriber, replay).catch(async (error: unknown) => {
      await this.sessions.closeIfUnused(session);
      throw error;
    });
    this.session = session;
    return response;
  }

  /** The client is done with the session. If nobody else follows it, it commits and closes. */
  async end(signal: AbortSignal, { commit: how }: CloseMeta = {}): Promise<void> {
    const { session, subscriber } = this;
    await this.stopPrompts(signal);
    const commit = how === "never" ? undefined : { request: { ask: how === "ask" }, signal };
    const closing = session.subscribers.size > 1 ? Promise.resolve() : this.sessions.close(session, commit);
    await closing.finally(() => session.subscribers.remove(subscriber));
  }

  #track(stop: AbortController, ended: Promise<unknown> = Promise.resolve()): () => void {
    this.#prompts.set(stop, { session: this.session, ended });
    return () => void this.#prompts.delete(stop);
  }
}
