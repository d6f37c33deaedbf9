// The terminal's side of ACP: one session, its turns and its queue. It draws nothing.
import type {
  ClientContext,
  LoadSessionResponse,
  NewSessionResponse,
  PromptResponse,
  SessionNotification,
  SetSessionConfigOptionResponse,
} from "@agentclientprotocol/sdk";
import { parseCommand } from "@stemcode/core/commands/parse";
import type { TurnChanges } from "@stemcode/core/protocol/changes";
import { type ErrorCode, messageOf } from "@stemcode/core/base/errors";
import type { ExtensionMethod, ExtensionParams, ExtensionResults } from "@stemcode/core/protocol/extensions";
import {
  metaOf,
  type PromptMeta,
  type PromptRequestMeta,
  type SessionMeta,
  type TurnNotification,
  withMeta,
} from "@stemcode/core/protocol/meta";
import { Transcript } from "@stemcode/core/protocol/transcript";
import type { AgentLink } from "./agent-link.ts";
import type { ChatView } from "./chat-view.ts";
import { HeldAnswer } from "./held-answer.ts";
import { ABANDONED, explainStop } from "./stops.ts";
import { describeChanges } from "./turn-changes.ts";

export type Phase = "idle" | "running" | "asking";

export interface Turn {
  text: string;
  startedAt: number;
  stopping: boolean;
  abandon: AbortController;
}

const CLOSE_MS = 5_000;

export class Chat {
  transcript = new Transcript();
  readonly queue: string[] = [];
  /** The ids of the turns that were typed here. */
  readonly ownTurns = new Set<string>();
  turn?: Turn;
  root = "";
  /** False until a session is open, and while another is being loaded. */
  ready = false;

  readonly #view: ChatView;
  #link?: AgentLink;
  #agent?: ClientContext;
  #sessionId = "";
  /** It was resumed, perhaps without the replay that would show it to have turns. */
  #resumable = false;
  #closing = false;
  #running?: Promise<void>;
  /** The request of an abandoned turn, until the agent ends it. */
  #abandoned?: Promise<unknown>;
  readonly #answer = new HeldAnswer((update) => {
    this.transcript.apply(update);
    this.#view.changed();
  });
  #changes: TurnChanges[] = [];
  #questions = 0;
  /** A turn of a server's session that somebody else started. */
  #watched?: { ended: Promise<TurnNotification>; end(news: TurnNotification): void };

  constructor(view: ChatView) {
    this.#view = view;
  }

  get busy(): boolean {
    return this.#running !== undefined;
  }

  get phase(): Phase {
    return !this.turn ? "idle" : this.#questions > 0 ? "asking" : "running";
  }

  get resumeCommand(): string | undefined {
    return this.#resumable || this.transcript.title ? this.#link?.resumeCommand(this.#sessionId) : undefined;
  }

  option(id: string): { current: string; values: string[] } | undefined {
    const option = this.transcript.configOptions.find((candidate) => candidate.id === id);
    if (option?.type !== "select") return undefined;
    const values = option.options.flatMap((entry) => ("value" in entry ? entry : entry.options));
    return { current: option.currentValue, values: values.map(({ value }) => value) };
  }

  async open(link: AgentLink): Promise<void> {
    const { connect, initialize } = await import("./acp-client.ts");
    const view = this.#view;
    const connection = connect(link.agent, {
      receive: (notification) => this.#receive(notification),
      noteTurn: (news) => this.#noteTurn(news),
      noteChanges: ({ turns }) => void (this.#changes = turns),
      approve: (request, signal) => this.#putToUser(signal, (stop) => view.approve(request, stop)),
      fillForm: (request, signal) => this.#putToUser(signal, (stop) => view.fillForm(request, stop)),
    });
    void connection.closed.then(() => this.#closing || view.disconnected(connection.signal.reason));
    this.#link = link;
    this.#agent = connection.agent;
    await initialize(connection.agent);
    const opened = await link.open(connection.agent, view);
    this.root = opened.root;
    this.#resumable = !opened.isNew;
    this.#enter(opened.sessionId, opened);
    const { provider, remote } = metaOf<SessionMeta>(opened) ?? {};
    if (!provider && !remote && this.queue[0] !== "/onboard") this.queue.unshift("/onboard");
    this.#drain();
  }

  /** Sends a prompt or command, or queues it behind the one that runs. */
  submit(text: string): void {
    this.queue.push(text);
    this.#drain();
  }

  /** Resolves when nothing runs and nothing is queued. */
  async settle(): Promise<void> {
    while (this.#running) await this.#running;
  }

  /** Asks the turn to stop. Called again, it stops waiting for that. */
  interrupt(): void {
    const { turn } = this;
    if (!turn) return;
    if (turn.stopping || this.#abandoned) return turn.abandon.abort();
    turn.stopping = true;
    this.#agent?.notify("session/cancel", { sessionId: this.#sessionId }).catch(() => {});
    this.#view.changed();
  }

  async configure(configId: string, value: string): Promise<void> {
    const params = { sessionId: this.#sessionId, configId, value };
    const reply = await this.#attempt<SetSessionConfigOptionResponse>((agent) =>
      agent.request("session/set_config_option", params),
    );
    if (reply) this.transcript.configOptions = reply.configOptions;
    this.#view.changed();
  }

  /** One of StemCode's own requests. Undefined if the agent cannot answer it now. */
  async ask<Method extends ExtensionMethod>(
    method: Method,
    params: Omit<ExtensionParams<Method>, "sessionId">,
    cancellationSignal?: AbortSignal,
  ): Promise<ExtensionResults[Method] | undefined> {
    const request = { sessionId: this.#sessionId, ...params };
    return this.#agent
      ?.request<ExtensionResults[Method]>(method, request, { cancellationSignal })
      .catch(() => undefined);
  }

  /** Ends the session. Only `commit` makes the auto-commit, and `signal` gives that up. */
  async close({ commit, signal }: { commit: boolean; signal: AbortSignal }): Promise<void> {
    this.#closing = true;
    const params = { sessionId: this.#sessionId };
    // A session in which nothing happened would only slow down the list of the others.
    const unused = !this.#resumable && this.transcript.items.every(({ type }) => type === "notice");
    if (this.ready && !this.#abandoned && (unused || commit)) {
      const method = unused ? "session/delete" : "session/close";
      const ended = this.#attempt((agent) => agent.request(method, params, { cancellationSignal: signal }));
      await Promise.race([ended, whenAborted(signal)]);
    }
    await Promise.race([this.#link?.close(), new Promise((resolve) => setTimeout(resolve, CLOSE_MS))]);
    this.transcript.endTurn();
  }

  /** An abandoned turn's questions are withdrawn. */
  #putToUser<Reply>(signal: AbortSignal, ask: (stop: AbortSignal) => Promise<Reply>): Promise<Reply> {
    this.#questions++;
    this.#answer.release();
    this.#view.changed();
    const abandoned = this.#abandoned ? AbortSignal.abort() : this.turn?.abandon.signal;
    return ask(abandoned ? AbortSignal.any([signal, abandoned]) : signal).finally(() => this.#questions--);
  }

  #receive({ update }: SessionNotification): void {
    if (this.#abandoned && /^(agent_|tool_call)/.test(update.sessionUpdate)) return;
    this.#answer.pass(update);
  }

  #enter(sessionId: string, opened: Omit<NewSessionResponse, "sessionId">, turnId?: string): void {
    this.#sessionId = sessionId;
    this.transcript.configOptions = opened.configOptions ?? [];
    this.transcript.endTurn();
    this.ready = true;
    this.#view.opened(turnId);
  }

  #drain(): void {
    if (this.ready && !this.#running && !this.#closing) {
      this.#running = this.#beginNext()?.finally(() => {
        this.#running = undefined;
        this.#drain();
      });
    }
    this.#view.changed();
  }

  /** Somebody else's turn comes before what is queued here. */
  #beginNext(): Promise<void> | undefined {
    if (this.#watched) return this.#watch(this.#watched.ended);
    const text = this.queue.shift();
    return text === undefined ? undefined : this.#run(text);
  }

  #noteTurn(news: TurnNotification): void {
    this.#watched?.end(news);
    this.#watched = undefined;
    if (news.state === "ended") return;
    let end!: (ending: TurnNotification) => void;
    this.#watched = { ended: new Promise((resolve) => (end = resolve)), end };
    this.transcript.add({ type: "notice", notice: { severity: "info", title: `Sent by ${news.user}` } });
    this.#drain();
  }

  async #watch(ended: Promise<TurnNotification>): Promise<void> {
    const turn = { text: "", startedAt: Date.now(), stopping: false, abandon: new AbortController() };
    this.turn = turn;
    const news = await Promise.race([ended, whenAborted(turn.abandon.signal)]);
    this.turn = undefined;
    if (!news) this.#watched = undefined;
    // The next turn may have begun already, with calls that are still running.
    if (!this.#watched) this.transcript.endTurn();
    if (news?.state !== "ended") return;
    const reason =
      news.failure ??
      (news.stopReason === "cancelled" ? explainStop({ stopReason: "cancelled" }) : undefined);
    if (reason) this.transcript.add({ type: "stopped", reason });
    if (news.reload) await this.#load(this.#sessionId, news.turnId);
  }

  async #run(text: string): Promise<void> {
    const turn = { text, startedAt: Date.now(), stopping: false, abandon: new AbortController() };
    const turnId = crypto.randomUUID();
    const prompt = [{ type: "text" as const, text }];
    const abandoned = whenAborted(turn.abandon.signal);
    this.turn = turn;
    this.ownTurns.add(turnId);
    this.transcript.beginTurn(turnId, prompt);
    // The agent does one thing at a time, and would hold this prompt back where it could not be cancelled.
    if (this.#abandoned) await Promise.race([this.#abandoned, abandoned]);

    let response: PromptResponse | undefined;
    if (!turn.abandon.signal.aborted) {
      this.#answer.expected = parseCommand(text) !== undefined;
      const params = { sessionId: this.#sessionId, prompt, ...withMeta<PromptRequestMeta>({ turnId }) };
      const request = this.#attempt<PromptResponse>((agent) => agent.request("session/prompt", params));
      response = await Promise.race([request, abandoned]);
      if (turn.abandon.signal.aborted) this.#abandoned = request.then(() => (this.#abandoned = undefined));
    }
    const meta = metaOf<PromptMeta>(response);
    this.#answer.expected = false;
    this.#answer.release({ show: !meta?.load });
    this.turn = undefined;
    this.transcript.endTurn();

    const changed = this.#changes.find((changes) => changes.turnId === turnId);
    const notice = describeChanges(changed, this.root);
    if (notice) this.transcript.add({ type: "notice", notice });
    const reason = turn.abandon.signal.aborted ? ABANDONED : response && explainStop(response);
    if (reason) this.transcript.add({ type: "stopped", reason });
    // What was queued assumed that this turn would do its job.
    if ((!response || reason) && this.queue.length > 0)
      this.#view.offerDraft(this.queue.splice(0).join("\n\n"));
    if (response) this.#view.answered(text);
    if (meta?.load) await this.#load(meta.load, turnId);
    if (meta?.draft) this.#view.offerDraft(meta.draft);
  }

  async #load(sessionId: string, turnId: string): Promise<void> {
    const { commands, toolOutput } = this.transcript;
    this.ready = false;
    this.transcript = Object.assign(new Transcript(), { commands, toolOutput });
    const params = { sessionId, cwd: this.root, mcpServers: [] };
    const loaded = await this.#attempt<LoadSessionResponse>((agent) => agent.request("session/load", params));
    this.#resumable = !loaded;
    // The agent has moved on even if it could not replay, and still answers to the old id.
    this.#enter(loaded ? sessionId : this.#sessionId, loaded ?? {}, turnId);
  }

  /** Makes a request, and shows its failure in the conversation. */
  async #attempt<Result>(request: (agent: ClientContext) => Promise<Result>): Promise<Result | undefined> {
    try {
      return this.#agent && (await request(this.#agent));
    } catch (error) {
      const code: ErrorCode = Object(Object(error).data).code ?? "failed";
      this.transcript.add({ type: "error", code, message: messageOf(error) });
      return undefined;
    }
  }
}

function whenAborted(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(undefined);
    signal.addEventListener("abort", () => resolve(undefined));
  });
}
