// The session that a terminal shows, and what only a terminal does with it. It draws nothing.
import type { AgentApp, Stream } from "@agentclientprotocol/sdk";
import { untilAborted } from "@stemcode/core/base/abort";
import { withAttention } from "@stemcode/core/client/attention";
import { fromPrompt } from "@stemcode/core/client/draft";
import { type CommandAnswer, PromptQueue } from "@stemcode/core/client/prompt-queue";
import type { ClientSession, Turn, TurnResult } from "@stemcode/core/client/session";
import type { ClientOptions, SessionClient } from "@stemcode/core/client/session-client";
import type { UserRequest } from "@stemcode/core/client/user-requests";
import type { WaitingSteer } from "@stemcode/core/protocol/meta";
import { parseCommand } from "@stemcode/core/protocol/parse-command";
import { Transcript } from "@stemcode/core/protocol/transcript";
import { describeChanges } from "./turn-changes.ts";

/** An agent to talk to, in this process or elsewhere. */
export interface AgentLink {
  agent: AgentApp | Stream;
  /** Opens the first session. */
  open(client: SessionClient, offerFork: ChatView["offerFork"]): Promise<ClientSession>;
  resumeCommand(sessionId: string): string;
  /** Ends the agent's work. It commits nothing. */
  close(): Promise<void>;
}

/** What a chat needs from whatever shows it. */
export interface ChatView {
  changed(this: void): void;
  /** Puts an approval or a question to the user. */
  requested(this: void, request: UserRequest): void;
  /** Asks whether to go on in a copy of a session that another process holds. */
  offerFork(this: void, reason: string): Promise<boolean>;
  /** Text that goes back to the user, to edit or to send again. */
  offerDraft(text: string): void;
  /** `transcript` now holds a session as it was opened. `turnId` is the command that led there. */
  opened(turnId?: string): void;
  /** The prompt with this text has had its answer. */
  answered(text: string): void;
  commandAnswered?(this: void, answer: CommandAnswer): void;
  /** A turn has ended or needs the user. */
  notify?(text: string): void;
  disconnected(reason: unknown): void;
}

/** While `holding`, a command's answer is kept off the scrollback: if the command replaces the session, its replay has it. */
export type Phase = "idle" | "running" | "asking" | "holding";

const CLOSE_MS = 5_000;

export class Chat {
  readonly queue: PromptQueue;
  /** The ids of the turns that were typed here. */
  readonly ownTurns = new Set<string>();
  session?: ClientSession;

  readonly #view: ChatView;
  readonly #blank = new Transcript();
  #link?: AgentLink;
  #client?: SessionClient;
  #wasResumed = false;
  #closed = false;
  /** How many pieces of text the running command has sent. Its answer is one; more are a model's. */
  #commandChunks?: number;

  constructor(view: ChatView) {
    this.#view = view;
    this.queue = new PromptQueue({
      changed: view.changed,
      commandAnswered: view.commandAnswered,
      draftReturned: ({ text }) => view.offerDraft(text),
      // What was queued assumed that the turn before it would do its job.
      queuePaused: () => {
        view.offerDraft(this.queued.join("\n\n"));
        for (const draft of this.queue.items) this.queue.remove(draft);
      },
    });
  }

  get transcript(): Transcript {
    return this.session?.transcript ?? this.#blank;
  }

  get root(): string {
    return this.session?.root ?? "";
  }

  get queued(): string[] {
    return this.queue.items.map(({ text }) => text);
  }

  get steers(): WaitingSteer[] {
    return this.session?.steers.waiting ?? [];
  }

  get turn(): Turn | undefined {
    return this.#closed ? undefined : (this.session?.turn ?? this.session?.watched);
  }

  get phase(): Phase {
    if (!this.turn) return "idle";
    return this.session?.requests.length ? "asking" : this.#commandChunks === 1 ? "holding" : "running";
  }

  get resumeCommand(): string | undefined {
    const { session } = this;
    // A session that was resumed without its replay has no title here.
    return session && (session.transcript.title || this.#wasResumed)
      ? this.#link?.resumeCommand(session.id)
      : undefined;
  }

  async open(link: AgentLink): Promise<void> {
    const view = this.#view;
    this.#link = link;
    // Loaded only now, so that the first screen does not wait for it.
    const { connectClient } = await import("@stemcode/core/client/connect");
    const options: ClientOptions = {
      changed: view.changed,
      requested: view.requested,
      updated: (_, { sessionUpdate }) => {
        if (sessionUpdate === "agent_message_chunk" && this.#commandChunks !== undefined)
          this.#commandChunks++;
      },
      turnStarted: (session, turn) => this.#turnStarted(session, turn),
      turnEnded: (session, result) => this.#turnEnded(session, result),
      reloaded: (_, turnId) => view.opened(turnId),
    };
    const attentive = withAttention(
      options,
      (id) => this.#client?.find(id),
      (text) => view.notify?.(text),
    );
    const client = (this.#client = connectClient(link.agent, attentive));
    client.rpc.closed.addEventListener(
      "abort",
      () => this.#client && view.disconnected(client.rpc.closed.reason),
    );
    const session = (this.session = await link.open(client, view.offerFork));
    this.#wasResumed = session.hasHistory;
    view.opened();
    if (!session.provider && !session.remote && this.queued[0] !== "/onboard")
      this.queue.items.unshift({ text: "/onboard", attachments: [] });
    if (this.#client) this.queue.attach(session);
  }

  /** Asks the turn to stop. Called again, it stops waiting for that. */
  interrupt(): void {
    if (this.turn?.stopping || this.session?.hasAbandonedTurn) this.session?.abandon();
    else if (this.turn) this.queue.stop();
  }

  /** Ends the session. Only `commit` makes the auto-commit, and `signal` gives that up. */
  async close({ commit, signal }: { commit: boolean; signal: AbortSignal }): Promise<void> {
    const { session } = this;
    const client = this.#client;
    this.#client = undefined;
    this.queue.attach(undefined);
    // A session in which nothing happened would only slow down the list of the others.
    if (client && session?.ready && !session.hasAbandonedTurn && (!session.hasHistory || commit)) {
      const ended = session.attempt(() =>
        client.end(session.id, session.hasHistory ? "close" : "delete", signal, { commit: "ask" }),
      );
      await untilAborted(ended, signal).catch(() => {});
    }
    await Promise.race([this.#link?.close(), new Promise((resolve) => setTimeout(resolve, CLOSE_MS))]);
    this.transcript.endTurn();
    this.#closed = true;
  }

  #turnStarted({ transcript }: ClientSession, { id, prompt, user }: Turn): void {
    if (user) transcript.add({ type: "notice", notice: { severity: "info", title: `Sent by ${user}` } });
    if (user !== undefined) return;
    this.ownTurns.add(id);
    this.#commandChunks = parseCommand(fromPrompt(prompt).text) && 0;
  }

  #turnEnded({ transcript, changes }: ClientSession, { turn, meta, stopReason }: TurnResult): void {
    if (turn.user !== undefined) return;
    if (meta?.load && transcript.items.at(-1)?.type === "message") transcript.items.pop();
    this.#commandChunks = undefined;
    const changed = changes.find(({ turnId }) => turnId === turn.id);
    const notice = describeChanges(changed, this.root);
    if (notice) transcript.add({ type: "notice", notice });
    if (stopReason) this.#view.answered(fromPrompt(turn.prompt).text);
  }
}
