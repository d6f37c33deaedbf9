import { fromPrompt } from "../../client/draft.ts";
import { failureOf } from "../../client/json-rpc.ts";
import type { ClientSession } from "../../client/session.ts";
import type { UserRequest } from "../../client/user-requests.ts";
import type { HostMessage, ViewMessage, ViewStatus } from "../../protocol/host.ts";
import { SAVED_NOTIFICATION } from "../../protocol/meta.ts";
import { HostClient } from "./host-client.ts";
import { HostLink } from "./host-link.ts";
import { Outbox } from "./outbox.ts";
import { Review } from "./review.ts";
import { markCutOff, parseState, type ResumePoint, type SavedState } from "./saved-state.ts";
import { describeStatus, type Phase, type SessionTarget } from "./status.ts";

/** The state of the whole view: whether the agent runs, and which of its sessions is on show. */
export class Chat {
  readonly host: HostLink;
  readonly outbox: Outbox = new Outbox(this);
  phase: Phase = { type: "stopped" };
  client?: HostClient;
  session?: ClientSession;
  review?: Review;
  page: "conversation" | "history" = "conversation";
  /** Counters that ask the page to focus the composer, and to scroll to the end. */
  readonly cues = { focus: 0, scroll: 0 };

  readonly #redraw: () => void;
  #opened?: Promise<void>;
  #resume: ResumePoint = {};
  /** One restart is tried after each prompt or start by the user, so a broken agent cannot loop. */
  #mayRestart = false;

  constructor(post: (message: ViewMessage) => void, redraw: () => void) {
    this.host = new HostLink(post);
    this.#redraw = redraw;
  }

  /** The approvals and questions that wait for the user, oldest first. */
  get requests(): UserRequest[] {
    return this.client?.requests.list ?? [];
  }

  get status(): ViewStatus {
    const model = this.session?.option("model")?.currentValue;
    return { ...describeStatus(this.phase, this.requests, this.outbox.busy), model };
  }

  /** A hidden page draws no frames, so the host is told here and not while drawing. */
  changed(): void {
    this.#redraw();
    if (!this.host.workspace) return;
    const { status } = this;
    if (this.phase.type === "ready" && this.session) {
      const { id, hasHistory, turn } = this.session;
      this.#resume = {
        sessionId: hasHistory ? id : undefined,
        turn: turn && { id: turn.id, text: fromPrompt(turn.prompt).text, waiting: status.waiting > 0 },
      };
    }
    this.host.publish({ type: "status", status });
    const state: SavedState = { version: 1, cwd: this.host.cwd, ...this.#resume, unsent: this.outbox.unsent };
    this.host.publish({ type: "saveState", state: JSON.stringify(state) });
  }

  receive(message: Exclude<HostMessage, { type: "theme" | "task" }>): void {
    const { review } = this;
    switch (message.type) {
      case "init":
        this.#init(message);
        break;
      case "started":
        void this.#connect();
        break;
      case "acp":
        this.client?.receiveText(message.text);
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
      case "saved":
        return this.client?.rpc.notify(SAVED_NOTIFICATION, { path: message.path });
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
    else if (name === "newChat") void this.switchTo({});
    else if (name === "restart") this.start();
    else if (name === "start") this.wake();
    else if (name === "history") {
      this.page = this.page === "history" ? "conversation" : "history";
      if (!this.client) this.wake();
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
    if (!this.client && this.phase.type !== "starting") this.start();
    else if (this.phase.type === "failed" && this.phase.target) void this.open(this.phase.target);
    else if (this.phase.type === "ready") this.#mayRestart = true;
  }

  focusComposer(): void {
    this.page = "conversation";
    this.cues.focus++;
    this.changed();
  }

  showConversation(): void {
    this.page = "conversation";
    this.cues.scroll++;
  }

  /** Leaves the current session, stopping its turn. */
  async switchTo(target: SessionTarget): Promise<void> {
    this.focusComposer();
    if (this.phase.type === "opening") await this.#opened;
    const { session, phase } = this;
    if (!this.client || phase.type === "starting") {
      this.#resume = { sessionId: target.id };
      return this.wake();
    }
    const shown = target.id ? target.id === session?.id : !session?.hasHistory;
    if (phase.type === "ready" && shown) return;
    // From here on, a message is meant for the session that is being opened.
    if (phase.type === "ready") this.#resume.turn = undefined;
    this.phase = { type: "opening" };
    const stopped = this.outbox.pause();
    this.outbox.attach(undefined);
    await (this.#opened = stopped.then(() => this.#open(target)));
  }

  open(target: SessionTarget): Promise<void> {
    return (this.#opened = this.#open(target));
  }

  async #open(target: SessionTarget): Promise<void> {
    const { client, host, session: left } = this;
    if (!client || host.workspace?.type !== "open") return;
    const { cwd, additionalDirectories } = host.workspace;
    const cutOff = this.#resume.turn;
    this.#enter({ type: "opening" });
    try {
      const session = await client.open({ ...target, cwd, additionalDirectories });
      if (cutOff && !markCutOff(session, cutOff)) this.outbox.restore(cutOff.text);
      // Closing frees the session for other windows. Looking at another session is no reason to commit.
      if (left?.connected && left.id !== session.id)
        void session.attempt(() => client.end(left.id, "close", undefined, { commit: "never" }));
      this.#show(session);
      this.#enter({ type: "ready" });
    } catch (error) {
      if (client.rpc.closed.aborted) return;
      const failure = failureOf(error);
      // A session that was never written, or has been deleted, is nothing to come back to.
      const gone = failure.code === "session_not_found" && target.id && target.id === this.#resume.sessionId;
      if (gone) await this.open({});
      else this.#enter({ type: "failed", failure, target });
    }
  }

  #show(session: ClientSession): void {
    this.session = session;
    this.review = new Review(session, this.host, () => this.changed());
    if (session.hasHistory) void this.review.refresh();
    else this.review.update([]);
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
      this.session = this.review = undefined;
      this.#resume = {};
      if (this.client) this.command(workspace.type === "open" ? "restart" : "stop");
    }
    if (autoStart || this.outbox.items.length > 0) this.wake();
  }

  async #connect(): Promise<void> {
    if (this.phase.type !== "starting") return;
    const { host } = this;
    this.client?.rpc.close();
    const client = (this.client = new HostClient(host, {
      changed: () => this.changed(),
      changesUpdated: (session) => session === this.session && this.review?.update(session.changes),
      requested: ({ type, signal }) => {
        if (type === "approval" && host.has("openDiff"))
          signal.onabort = () => host.post({ type: "closeDiffs" });
      },
      turnEnded: (session, { turn, finished, meta }) => {
        if (finished && turn.overtaken && !meta?.load) void session.reload(turn.id);
      },
      reloaded: (session, turnId, previous) => {
        // The notices of the command that led here are in no replay.
        for (const item of previous.items)
          if (item.type === "notice" && item.turnId === turnId) session.transcript.add(item);
        if (session === this.session) this.#show(session);
      },
    }));
    try {
      await client.initialize();
    } catch (error) {
      if (!client.rpc.closed.aborted) this.#disconnect({ type: "failed", failure: failureOf(error) });
      return;
    }
    await this.open({ id: this.#resume.sessionId });
  }

  #disconnect(phase: Phase): void {
    // The phase goes first, so that what was under way is remembered before it is torn down.
    this.phase = phase;
    this.client?.rpc.close();
    this.client = undefined;
    this.outbox.stop();
    this.host.publish({ type: "review", files: [] });
    this.#enter(phase);
  }

  #enter(phase: Phase): void {
    this.phase = phase;
    this.outbox.attach(phase.type === "ready" ? this.session : undefined);
  }
}
