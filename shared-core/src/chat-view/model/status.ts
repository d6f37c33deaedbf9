import { makeVisible } from "../../base/visible-text.ts";
import type { Failure } from "../../client/json-rpc.ts";
import type { UserRequest } from "../../client/user-requests.ts";
import type { ViewStatus } from "../../protocol/host.ts";

const DETAIL_LENGTH = 200;

/** The session to open: a new one, or with `id` an earlier one. */
export interface SessionTarget {
  id?: string;
  fork?: boolean;
}

export type Phase =
  | { type: "stopped" | "starting" | "opening" | "ready" }
  /** With `target` the agent runs, but could not open that session. */
  | { type: "failed"; failure: Failure; target?: SessionTarget };

export function describeStatus(phase: Phase, requests: UserRequest[], busy: boolean): ViewStatus {
  const [first] = requests;
  const waiting = requests.length;
  const brief = (text: string): string => makeVisible(text.slice(0, DETAIL_LENGTH));
  if (first)
    return {
      waiting,
      state: "waiting",
      detail: brief(first.type === "question" ? first.message : first.call.title),
    };
  if (phase.type === "failed") return { waiting, state: "failed", detail: brief(phase.failure.message) };
  if (phase.type === "ready") return { waiting, state: busy ? "working" : "idle" };
  return { waiting, state: phase.type === "stopped" ? "stopped" : "starting" };
}
