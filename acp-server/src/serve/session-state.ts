// The small, changing part of a stored session. Whatever is large is an event, to which a number here points.
import type { Execution } from "@stemcode/core/protocol/server/events";

export interface SessionState {
  title: string;
  execution: Execution;
  repository?: string;
  /** The messages that have no answer yet. The first is the running turn. */
  queue: { turnId: string; event: number }[];
}

export function newState(execution: Execution, repository?: string): SessionState {
  return { title: "", execution, repository, queue: [] };
}

/** Whether the session needs an owner. */
export function hasWork(state: SessionState): boolean {
  return state.queue.length > 0;
}
