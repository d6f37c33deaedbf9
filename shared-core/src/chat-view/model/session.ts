import type {
  ContentBlock,
  PromptResponse,
  SessionConfigOption,
  SetSessionConfigOptionResponse,
} from "@agentclientprotocol/sdk";
import type { ExtensionMethod, ExtensionParams, ExtensionResults } from "../../protocol/extensions.ts";
import {
  metaOf,
  withMeta,
  type PromptMeta,
  type PromptRequestMeta,
  type SessionMeta,
  type TurnNotification,
} from "../../protocol/meta.ts";
import { Transcript } from "../../protocol/transcript.ts";
import { failureOf, type Connection } from "./connection.ts";
import { fromPrompt } from "./draft.ts";
import type { HostLink } from "./host-link.ts";
import { Review } from "./review.ts";

export type SelectOption = SessionConfigOption & { type: "select" };

const STOPS: Record<string, string> = {
  cancelled: "Stopped.",
  max_tokens: "The reply reached the model's length limit.",
  max_turn_requests: "The turn reached its limit of steps.",
  refusal: "The model declined to continue.",
};

/** One conversation on one connection. */
export class Session {
  id: string;
  readonly transcript = new Transcript();
  readonly review: Review;
  readonly connection: Connection;
  /** False while nothing is worth loading again. */
  stored = false;
  /** The turn that runs. */
  turn?: { id: string; text: string };
  /** The latest prompt from this view. */
  sent?: ContentBlock[];
  /** Present for a server's session. */
  remote?: SessionMeta["remote"];
  /** A server's turn that was started elsewhere, or before this page. */
  watched?: { id: string; user: string };
  /** Such a turn ran between a prompt and its own turn, so the rows are out of order. */
  overtaken = false;
  readonly #changed: () => void;

  constructor(id: string, connection: Connection, host: HostLink, changed: () => void) {
    this.id = id;
    this.connection = connection;
    this.#changed = changed;
    this.review = new Review(this, host, changed);
  }

  option(id: string): SelectOption | undefined {
    const option = this.transcript.configOptions.find((candidate) => candidate.id === id);
    return option?.type === "select" ? option : undefined;
  }

  call<Method extends ExtensionMethod>(
    method: Method,
    params: Omit<ExtensionParams<Method>, "sessionId">,
  ): Promise<ExtensionResults[Method]> {
    return this.connection.request(method, { sessionId: this.id, ...params });
  }

  async configure(configId: string, value: string): Promise<void> {
    if (this.option(configId)?.currentValue === value) return;
    await this.attempt(async () => {
      const { configOptions } = await this.connection.request<SetSessionConfigOptionResponse>(
        "session/set_config_option",
        { sessionId: this.id, configId, value },
      );
      this.transcript.configOptions = configOptions;
    });
  }

  /** Runs one turn. `finished` is false when it failed or was stopped. */
  async prompt(prompt: ContentBlock[]): Promise<{ finished: boolean; meta?: PromptMeta }> {
    // `randomUUID` is missing on pages served over plain HTTP.
    const turnId = crypto.getRandomValues(new BigUint64Array(2)).reduce((id, n) => id + n.toString(36), "");
    this.turn = { id: turnId, text: fromPrompt(prompt).text };
    this.sent = prompt;
    this.stored = true;
    this.transcript.beginTurn(turnId, prompt);
    const response = await this.attempt(() =>
      this.connection.request<PromptResponse>("session/prompt", {
        sessionId: this.id,
        prompt,
        ...withMeta<PromptRequestMeta>({ turnId }),
      }),
    );
    this.turn = undefined;
    this.transcript.endTurn();
    const meta = metaOf<PromptMeta>(response);
    // A command has already said how it failed.
    const reason = (meta?.type === "turn" && meta.failure) || STOPS[response?.stopReason ?? ""];
    if (reason) this.transcript.add({ type: "stopped", reason });
    return { finished: response?.stopReason === "end_turn" && !meta?.failure, meta };
  }

  watch(news: TurnNotification): void {
    this.stored = true;
    this.overtaken ||= this.turn !== undefined;
    this.watched = news.state === "started" ? { id: news.turnId, user: news.user } : undefined;
    if (news.state === "started") return;
    this.transcript.endTurn();
    const reason = news.failure ?? STOPS[news.stopReason ?? ""];
    if (reason) this.transcript.add({ type: "stopped", reason });
  }

  /** Says that a restart ended this turn. False if the agent never got as far as recording it. */
  markCutOff(turn: { id: string; waiting: boolean }): boolean {
    // A server's turn outlives the page.
    if (this.remote)
      return this.remote.running || this.transcript.items.some(({ turnId }) => turnId === turn.id);
    if (this.transcript.items.at(-1)?.turnId !== turn.id) return false;
    const what = turn.waiting ? "cancelled the request that was waiting for you" : "ended this turn";
    this.transcript.add({ type: "stopped", reason: `StemCode restarted, which ${what}.` });
    return true;
  }

  cancel(): void {
    if (this.turn || this.watched) this.connection.notify("session/cancel", { sessionId: this.id });
  }

  /** Runs an action, and shows its failure in the conversation. */
  async attempt<Result>(action: () => Promise<Result>): Promise<Result | undefined> {
    this.#changed();
    try {
      return await action();
    } catch (error) {
      // An agent that has gone is reported once, by the chat.
      if (!this.connection.closed) this.transcript.add({ type: "error", ...failureOf(error) });
      return undefined;
    } finally {
      this.#changed();
    }
  }
}
