import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { OpenParams } from "../protocol/agent/backend.ts";
import type { Frontend } from "../protocol/frontend.ts";
import type { ServerEvent } from "../protocol/server/events.ts";
import type { Relayed } from "../protocol/server/routes.ts";

export interface Opening {
  key: string;
  params: OpenParams;
  /** The user. While one of its approvals is open, nothing from the server changes how that call is shown. */
  frontend: Frontend;
  /** Sets how long an editor may take over a buffer. */
  setEditorTimeout(seconds: () => number): void;
}

/** This machine's part in one open session. */
export interface LocalSide {
  /** The session's one stream includes this executor's intents, until it is replaced. */
  executorId?: string;
  /** What this machine's settings say. A server has no say in it. */
  wantsNotifications?(): boolean;
  /** The stream has opened for the first time. */
  opened?(): void;
  /** Sees every event first. `deliver` shows it to the client, and may be called later or never. */
  event?(event: ServerEvent, deliver: (event: ServerEvent) => void): void;
  /** Sees each prompt that the user typed, and gives what to send. */
  prompt?(turnId: string, prompt: ContentBlock[]): Promise<ContentBlock[]>;
  /** Gives what to send of a typed answer, or of the reason for a rejection. */
  answer?(values: string[]): string[];
  /** The user pressed Stop. */
  cancel?(): void;
  /**
   * Answers a request of the client, or lets `relay` ask the server. A `changes` event is only a cue to ask this for
   * the list, since an editor marks and saves the files in it.
   */
  request?(
    method: Relayed,
    params: Record<string, unknown>,
    relay: (sent?: Record<string, unknown>) => Promise<unknown>,
  ): Promise<unknown>;
  /** The stream has ended for good, as after a revoked token. `close` still follows. */
  failed?(error: unknown): void;
  close(): Promise<void>;
}
