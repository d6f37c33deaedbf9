// What the ACP handler table needs from the place where sessions run: this process, or a team server.
import type {
  ContentBlock,
  LoadSessionResponse,
  McpServer,
  PromptResponse,
  SessionInfo,
} from "@agentclientprotocol/sdk";
import type { CommitRequest } from "../executor.ts";
import type { SessionMethod, SessionParams, SessionResults } from "../extensions.ts";
import type { NewSessionMeta } from "../meta.ts";
import type { Subscriber, Subscribers } from "./subscribers.ts";

/** The client's folders and MCP servers, from `session/new`, `session/load` or `session/resume`. */
export interface OpenParams {
  cwd: string;
  additionalDirectories?: string[];
  mcpServers?: McpServer[];
}

export interface OpenRequest<Session> extends NewSessionMeta {
  /** Absent for a new session. */
  id?: string;
  params: OpenParams;
  /** The client that asks. It subscribes once the session is open. */
  opener: Subscriber;
  /** If another process holds the session, open a copy of it. */
  fork?: boolean;
  /** The session in which a command such as `/new` was typed. A new one starts with its profile and model. */
  previous?: Session;
}

export interface Prompt {
  turnId: string;
  prompt: ContentBlock[];
  /** It has shown the prompt already, and gets the turn's end as the response. */
  sender: Subscriber;
}

/** An open session. It belongs to no connection or view, and runs whether or not it has subscribers. */
export interface BackendSession {
  readonly id: string;
  readonly params: OpenParams;
  readonly subscribers: Subscribers;
  /** Sends the subscriber what happens from now on, and with `replay` first what has happened. */
  subscribe(subscriber: Subscriber, replay: boolean): Promise<LoadSessionResponse>;
  /** Whether it has had, or has queued, the turn with this id. Without an id, any turn. */
  hasTurn(turnId?: string): boolean;
  /** No turn runs or waits, so closing it would cut nothing short but background jobs. */
  isIdle(): boolean;
  /** Waits behind the session's earlier prompts. `signal` withdraws it, or stops its turn. */
  prompt(prompt: Prompt, signal: AbortSignal): Promise<PromptResponse>;
  /** Stops the running turn, whoever started it. */
  cancel(): void;
  request<Method extends SessionMethod>(
    method: Method,
    params: SessionParams<Method>,
    signal: AbortSignal,
  ): Promise<SessionResults[Method]>;
  /** Stores a command that the handler table has answered, so that a replay shows it. */
  recordCommand?(command: { turnId: string; text: string; message: string }): Promise<void>;
  /** The user has ended the session, which makes the auto-commit. `close` follows. */
  finish(commit: CommitRequest, signal: AbortSignal): Promise<void>;
  /** Ends the session's processes on this machine. It commits nothing. */
  close(): Promise<void>;
}

export interface SessionBackend<Session extends BackendSession = BackendSession> {
  /** Whether tools run on the client's machine, so that its other folders and MCP servers can be used. */
  readonly onUsersMachine: boolean;
  /** It is never asked for a session that is open. */
  open(request: OpenRequest<Session>): Promise<Session>;
  /** Newest first. `detail` tells a session from others in a picker. */
  list(
    query: { cwd?: string; offset: number; limit: number; search?: string },
    signal: AbortSignal,
  ): Promise<(SessionInfo & { updatedAt: string; detail?: string })[]>;
  delete(id: string): Promise<void>;
  /** The user's editor has saved this file. Absent where no tools run on the client's machine. */
  noteSaved?(path: string): void;
}
