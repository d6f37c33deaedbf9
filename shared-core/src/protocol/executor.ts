import type { ContentBlock, ToolCallContent, ToolCallLocation, ToolKind } from "@agentclientprotocol/sdk";
import type { ChangeDecision, FileChangeDetail, TurnChanges } from "./changes.ts";

/** A piece of what the model reads. Images are base64. */
export type Part = { type: "text"; text: string } | { type: "image"; mimeType: string; data: string };

/** The categories that permission rules and profiles can name instead of single tools. */
export type ToolTag = "read" | "edit" | "bash" | "agent" | "memory" | "webfetch" | "mcp" | "custom";

/** A tool as the model is told of it. */
export interface ToolSchema {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
  tag?: ToolTag;
}

/** What an agent may do. The executor enforces it, whatever the prompt says. */
export interface AgentLimits {
  profile: string;
  editMode: "readOnly" | "allowEdits";
  shellMode: "safeInspectionOnly" | "default";
  /** Tool names or tags; absent means all. */
  tools?: string[];
  /** The only paths that it may change; absent means the whole workspace. */
  paths?: string[];
  /** The limits of the agent that delegated to it, which bind it too. */
  parent?: AgentLimits;
}

/** A way of working: limits, and the words that explain them to the model. */
export interface Profile extends Omit<AgentLimits, "profile" | "paths" | "parent"> {
  name: string;
  description: string;
  /** A `command` profile serves a subcommand, and is offered neither to the user nor to the model. */
  mode: "primary" | "subagent" | "command";
  prompt: string;
  toolOutput?: "compact" | "full";
  model?: string;
}

/** A slash command from a Markdown file. */
export interface CustomCommand {
  name: string;
  description: string;
  hint?: string;
  /** The names of its arguments, in order. */
  args: string[];
  template: string;
}

/** The profiles and commands in the user's own files, which a session offers before its first turn. */
export interface Additions {
  profiles: Profile[];
  commands: CustomCommand[];
  /** A sentence for each file that is skipped. */
  problems: string[];
}

/** Standing text for the model, such as `AGENTS.md`. When it changes, the model is told again. */
export interface Instructions {
  source: string;
  text: string;
}

/** The machine and workspace that tool calls act on. */
export interface Description {
  root: string;
  /** Platform, shell, date, git state and top-level files. */
  environment: string;
  /** The workspace's replacement of the system prompt, or its addition to it. */
  systemPrompt?: { text: string; replaces: boolean };
  instructions: Instructions[];
  /** The workspace's own profiles. */
  profiles: Profile[];
  tools: ToolSchema[];
  /** How long a call to subagents may run. 0 is for ever. */
  delegationTimeoutSeconds: number;
}

export interface CallRequest {
  turnId: string;
  /** Unique in the session, and the ACP tool call id. */
  callId: string;
  name: string;
  arguments: unknown;
  /** `main`, or the id of a subagent. Each has seen its own set of files. */
  agentId: string;
  limits: AgentLimits;
  /** The result's share of the model's window. */
  maxTokens?: number;
}

/** A tool call as a frontend shows it. */
export interface CallView {
  title: string;
  kind: ToolKind;
  locations?: ToolCallLocation[];
  content?: ToolCallContent[];
}

export type CallProgress =
  | { type: "prepared"; view: CallView }
  | { type: "started" }
  /** The latest output, bounded. It replaces the one before. */
  | { type: "output"; text: string };

export type CallStatus = "done" | "failed" | "denied" | "not_started" | "interrupted" | "unknown";

export interface CallResult {
  status: CallStatus;
  /** For the model. */
  content: Part[];
  /** For the user. */
  view?: CallView;
  /** The user rejected the call without a reason, which ends the turn. */
  endsTurn?: boolean;
  /** The `AGENTS.md` of the subfolders that the call worked in, whether or not the model has them yet. */
  instructions?: Instructions[];
}

/** What a turn starts from, with secrets already replaced. */
export interface TurnStart {
  /** The prompt as it is stored and shown. */
  prompt: ContentBlock[];
  /** The prompt as the model reads it, with mentioned files attached. */
  content: Part[];
  /** The `AGENTS.md` of the subfolders that those files are in. */
  instructions?: Instructions[];
}

export type TurnOutcome = "completed" | "failed" | "cancelled";

/** A document on its way between the two halves of a command such as `/export`. */
export interface CommandFile {
  name: string;
  text: string;
}

export interface CommandRequest {
  /** Without the slash. `!` and `!!` run a shell command. */
  name: string;
  argument: string;
  file?: CommandFile;
}

export interface CommandResult {
  /** Markdown for the user. */
  message: string;
  failed?: boolean;
  /** Added to the conversation, when the model has to know what happened. */
  modelNote?: string;
  /** Starts a turn with this text. */
  prompt?: string;
  file?: CommandFile;
}

export interface RevertOutcome {
  /** Markdown that names what was reverted and what was left alone. */
  message: string;
  /** Absolute paths that were left alone because of a conflict. */
  conflicts: string[];
  /** Absent when no file changed. */
  modelNote?: string;
}

/** The agent's changes, for review and undo. */
export interface Changes {
  /** Oldest first. Turns that changed nothing are left out. */
  list(): Promise<TurnChanges[]>;
  read(turnId: string, path: string): Promise<FileChangeDetail>;
  decide(decision: ChangeDecision): Promise<RevertOutcome>;
  /** Reverts these turns, newest first, as one step that `/redo` takes back. */
  undoTurns(turnIds: string[], signal: AbortSignal): Promise<RevertOutcome>;
}

/** A commit of the agent's changes that can go ahead, or the reason why it cannot. */
export type CommitPlan =
  | { type: "nothing" }
  | { type: "skip"; reason: string }
  | { type: "ready"; diff: string };

/**
 * The only way from the loop to a workspace. Every argument and result is plain JSON, so an executor can be
 * on another machine. It belongs to one session.
 */
export interface Executor {
  /** The part of `describe` that is needed before a turn. It asks nothing and waits for nothing. */
  listAdditions(): Promise<Additions>;
  describe(signal: AbortSignal): Promise<Description>;
  /** Mentioned files are attached up to `maxTokens` in all. */
  beginTurn(
    turnId: string,
    prompt: ContentBlock[],
    signal: AbortSignal,
    maxTokens?: number,
  ): Promise<TurnStart>;
  /** Never rejects: every failure is a result. */
  call(
    request: CallRequest,
    onProgress: (progress: CallProgress) => void,
    signal: AbortSignal,
  ): Promise<CallResult>;
  /** The gate for a subagent's task, which the loop runs itself. Neither method rejects. */
  delegation: {
    /** The result of a task that must not start, or undefined. */
    begin(request: CallRequest, view: CallView, signal: AbortSignal): Promise<CallResult | undefined>;
    end(request: CallRequest, result: CallResult, signal: AbortSignal): Promise<CallResult>;
  };
  endTurn(turnId: string, outcome: TurnOutcome, signal: AbortSignal): Promise<TurnChanges | undefined>;
  /** A compaction took the text of files from the agent, which must read one again to replace it. */
  forgetReads(agentId: string, exceptPaths: string[]): Promise<void>;
  /** `onOutput` gets the latest output of a `!command`, which replaces the one before. */
  runCommand(
    request: CommandRequest,
    signal: AbortSignal,
    onOutput?: (text: string) => void,
  ): Promise<CommandResult>;
  changes: Changes;
  /** Workspace-relative paths that match a fuzzy name, best first. */
  findFiles(query: string, signal: AbortSignal): Promise<string[]>;
  planCommit(signal: AbortSignal): Promise<CommitPlan>;
  /** Makes the planned commit, and says in a sentence how it went. */
  commit(message: string, signal: AbortSignal): Promise<string>;
  /** Ends every process that the session started. */
  close(): Promise<void>;
}
