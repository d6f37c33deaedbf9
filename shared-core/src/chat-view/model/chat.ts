import type { NewSessionResponse, SessionNotification } from "@agentclientprotocol/sdk";
import type { HostMessage, ViewMessage } from "../../protocol/host.ts";
import {
  CHANGES_NOTIFICATION,
  metaOf,
  TURN_NOTIFICATION,
  withMeta,
  type ChangesNotification,
  type LoadMeta,
  type SessionMeta,
  type TurnNotification,
} from "../../protocol/meta.ts";
import type { ItemBody } from "../../protocol/transcript-items.ts";
import { answerAgent, initialize, requestWithToken } from "./agent-client.ts";
import { Asks } from "./asks.ts";
import { Connection, failureOf, type Failure } from "./connection.ts";
import { HostLink } from "./host-link.ts";
import { Outbox } from "./outbox.ts";
import { parseState, type ResumePoint, type SavedState } from "./saved-state.ts";
import { Session } from "./session.ts";
import { statusOf } from "./status.ts";

export type Target = { type: "new" } | { type: "load"; id: string; fork?: boolean };

export type Phase =
  | { type: "stopped" | "starting" | "opening" | "ready" }
  /** With `target` the agent runs, but could not open that session. */
  | { type: "failed"; failure: Failure; target?: Target };

/** The state of the whole view: the agent's life, and the session on show. */
export class Chat {
  readonly host: HostLink;
  readonly outbox: Outbox = new Outbox(this);
  readonly asks = new Asks(() => this.changed());
  phase: Phase = { type: "stopped" };
  session?: Session;
  connection?: Connection;
  page: "conversation" | "history" = "conversation";
  /** Counters that ask the page to focus the composer, and to scroll to the end. */
  readonly requests = { focus: 0, scroll: 0 };

  readonly #redraw: () => void;
  #opening?: Session;
  #opened?: Promise<void>;
  /** Sessions that were left, until the agent has closed them. One cannot be opened again before that. */
  readonly #closing = new Map<string, Promise<unknown>>();
  #resume: ResumePoint = {};
  /** One restart is tried after each prompt or start by the user, so a broken agent cannot loop. */
  #mayRestart = false;

  constructor(post: (message: ViewMessage) => void, redraw: () => void) {
    this.host = new HostLink(post);
    this.#redraw = redraw;
  }

  /** A hidden page draws no frames, so the host is told here and not while drawing. */
  changed(): void {
    this.#redraw();
    if (!this.host.workspace) return;
    const status = statusOf(this);
    if (this.phase.type === "ready" && this.session) {
      const { id, stored, turn } = this.session;
      this.#resume = {
        sessionId: stored ? id : undefined,
        turn: turn && { ...turn, waiting: status.waiting > 0 },
      };
    }
    this.host.publish({ type: "status", status });
    const state: SavedState = { version: 1, cwd: this.host.cwd, ...this.#resume, unsent: this.outbox.unsent };
    this.host.publish({ type: "saveState", state: JSON.stringify(state) });
  }

  receive(message: Exclude<HostMessage, { type: "theme" | "task" }>): void {
    const review = this.session?.review;
    switch (message.type) {
      case "init":
        this.#init(message);
        break;
      case "started":
        void this.#connect();
        break;
      case "acp":
        this.connection?.receive(message.text);
        break;
      case "exited":
        if (this.#mayRestart && this.phase.type === "ready") this.start(false);
        else this.#disconnect({ type: "failed", failure: { code: "failed", message: message.message } });
        break;
      case "reply":
        this.host.settle(message);
        break;
      case "command":
        this.command(message.name);
        break;
      case "decide":
        void review?.decide(message.decision);
        break;
      case "showChange":
        void review?.showDiff(message.turnId, message.path);
        break;
      case "comment":
        void review
          ?.comment(message.turnId, message.path, message.hunkId, message.text)
          .then((draft) => this.outbox.send(draft));
    }
    this.changed();
  }

  command(name: (HostMessage & { type: "command" })["name"]): void {
    if (name === "focus") this.focusComposer();
    else if (name === "newChat") void this.switchTo({ type: "new" });
    else if (name === "restart") this.start();
    else if (name === "start") this.wake();
    else if (name === "history") {
      this.page = this.page === "history" ? "conversation" : "history";
      if (!this.connection) this.wake();
    } else {
      this.#disconnect({ type: "stopped" });
      this.host.post({ type: "stop" });
    }
    this.changed();
  }

  start(mayRestart = true): void {
    if (this.host.workspace?.type !== "open") return;
    this.#mayRestart = mayRestart;
    this.#disconnect({ type: "starting" });
    this.host.post({ type: "start" });
  }

  /** Starts the agent, or opens its session, unless that is done or under way. */
  wake(): void {
    if (!this.connection && this.phase.type !== "starting") this.start();
    else if (this.phase.type === "failed" && this.phase.target) void this.open(this.phase.target);
    else if (this.phase.type === "ready") this.#mayRestart = true;
  }

  focusComposer(): void {
    this.page = "conversation";
    this.requests.focus++;
    this.changed();
  }

  showConversation(): void {
    this.page = "conversation";
    this.requests.scroll++;
  }

  /** Leaves the current session, stopping its turn. */
  async switchTo(target: Target): Promise<void> {
    this.focusComposer();
    if (this.phase.type === "opening") await this.#opened;
    const { session, phase } = this;
    if (!this.connection || phase.type === "starting") {
      this.#resume = target.type === "load" ? { sessionId: target.id } : {};
      return this.wake();
    }
    const shown = target.type === "load" ? target.id === session?.id : !session?.stored;
    if (phase.type === "ready" && shown) return;
    // From here on, a message is meant for the session that is being opened.
    if (phase.type === "ready") this.#resume.turn = undefined;
    this.phase = { type: "opening" };
    await (this.#opened = this.outbox.leave().then(() => this.#open(target)));
  }

  /** Opens a session. `carried` is the command that led to it, whose notices are in no replay. */
  open(target: Target, carried?: ItemBody[]): Promise<void> {
    return (this.#opened = this.#open(target, carried));
  }

  async #open(target: Target, carried?: ItemBody[]): Promise<void> {
    const { connection, host } = this;
    if (!connection || host.workspace?.type !== "open") return;
    const cutOff = this.#resume.turn;
    const loaded = target.type === "load" ? target : undefined;
    const session = new Session(loaded?.id ?? "", connection, host, () => this.changed());
    this.#opening = session;
    this.#enter({ type: "opening" });
    try {
      const { cwd, additionalDirectories } = host.workspace;
      await this.#closing.get(session.id);
      const response = await requestWithToken<Partial<NewSessionResponse>>(
        connection,
        this.asks,
        `session/${target.type}`,
        {
          cwd,
          additionalDirectories,
          mcpServers: [],
          sessionId: loaded?.id,
          ...withMeta<LoadMeta>({ fork: loaded?.fork }),
        },
      );
      const { transcript } = session;
      session.id = metaOf<SessionMeta>(response)?.sessionId ?? response.sessionId ?? session.id;
      session.remote = metaOf<SessionMeta>(response)?.remote;
      session.stored = transcript.items.some((item) => item.type === "user");
      transcript.configOptions = response.configOptions ?? transcript.configOptions;
      if (!session.watched) transcript.endTurn();
      for (const item of carried ?? []) if (item.type === "notice") transcript.add(item);
      if (cutOff && !session.markCutOff(cutOff)) this.outbox.restore(cutOff.text);
      // After a command such as `/new`, the agent has left the old session by itself.
      if (!carried && this.session) this.#close(this.session, session);
      this.session = session;
      this.#enter({ type: "ready" });
      if (session.stored) void session.review.refresh();
      else session.review.update([]);
    } catch (error) {
      if (connection.closed) return;
      const failure = failureOf(error);
      // A session that was never written, or has been deleted, is nothing to come back to.
      const gone = failure.code === "session_not_found" && loaded?.id === this.#resume.sessionId;
      if (gone) return await this.open({ type: "new" });
      this.#enter({ type: "failed", failure, target });
    } finally {
      if (this.#opening === session) this.#opening = undefined;
    }
  }

  /** Commits a session's changes and frees it for other windows. That can take seconds, so `next` does not wait. */
  #close({ id, connection }: Session, next: Session): void {
    if (connection.closed || id === next.id) return;
    const closed = next.attempt(() => connection.request("session/close", { sessionId: id }));
    this.#closing.set(
      id,
      closed.finally(() => this.#closing.delete(id)),
    );
  }

  #init({ workspace, features, autoStart, state }: HostMessage & { type: "init" }): void {
    const { workspace: before, cwd } = this.host;
    this.host.workspace = workspace;
    this.host.features = features;
    if (!before) {
      const saved = parseState(state);
      if (saved?.cwd === this.host.cwd) this.#resume = { sessionId: saved.sessionId, turn: saved.turn };
      this.outbox.restore(saved?.unsent ?? "");
    } else if (cwd !== this.host.cwd) {
      // A session belongs to its folder.
      this.session = undefined;
      this.#resume = {};
      if (this.connection) this.command(workspace.type === "open" ? "restart" : "stop");
    }
    if (autoStart || this.outbox.queue.length > 0) this.wake();
  }

  async #connect(): Promise<void> {
    if (this.phase.type !== "starting") return;
    this.connection?.close();
    const connection = new Connection({
      write: (text) => this.host.post({ type: "acp", text }),
      log: (level, text) => this.host.post({ type: "log", level, text }),
      onNotification: (method, params) => this.#route(method, params),
      onRequest: (method, params, signal) => answerAgent(this, method, params, signal),
    });
    this.connection = connection;
    try {
      await initialize(connection, this.host);
    } catch (error) {
      if (!connection.closed) this.#disconnect({ type: "failed", failure: failureOf(error) });
      return;
    }
    const id = this.#resume.sessionId;
    await this.open(id ? { type: "load", id } : { type: "new" });
  }

  #disconnect(phase: Phase): void {
    // The phase goes first, so that what was under way is remembered before it is torn down.
    this.phase = phase;
    this.connection?.close();
    this.connection = undefined;
    this.outbox.stop();
    this.host.publish({ type: "review", files: [] });
    this.changed();
  }

  #enter(phase: Phase): void {
    this.phase = phase;
    this.outbox.drain();
  }

  #route(method: string, params: unknown): void {
    const { sessionId } = params as { sessionId?: string };
    // The id of a new or forked session is known only from the response, which its first updates precede.
    const opening =
      sessionId === this.#opening?.id || sessionId !== this.session?.id ? this.#opening : undefined;
    const session = opening ?? (sessionId === this.session?.id ? this.session : undefined);
    if (method === CHANGES_NOTIFICATION) session?.review.update((params as ChangesNotification).turns);
    if (method === TURN_NOTIFICATION && session) this.outbox.watch(session, params as TurnNotification);
    if (method !== "session/update") return;
    const { update } = params as SessionNotification;
    // A session that is closing still reports its commit.
    (session ?? (update.sessionUpdate === "notice" ? this.session : undefined))?.transcript.apply(update);
  }
}
