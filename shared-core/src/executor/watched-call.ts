import type { CallRequest, CallStatus } from "../protocol/executor.ts";
import type { Effect, Tool } from "../tools/tool.ts";

/** A tool call as hooks, the audit log and lessons see it. */
export interface WatchedCall {
  request: CallRequest;
  /** Absent when there is no such tool. */
  tool?: Pick<Tool, "tag" | "kind">;
  effects: Effect[];
}

export interface EndedCall extends WatchedCall {
  status: CallStatus;
  /** It was allowed, and began to run. */
  started: boolean;
  beganAt: number;
  /** Its result, not yet redacted. */
  text: string;
  exitCode?: number;
}
