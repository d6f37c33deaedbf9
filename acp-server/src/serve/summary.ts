import type { SessionSummary } from "@stemcode/core/protocol/server/events";
import { LOG_VERSION, type SessionHeader } from "@stemcode/core/sessions";
import type { Draft, SessionRecord } from "./store/store.ts";

export function summarize({ key, user, createdAt, updatedAt, state }: SessionRecord): SessionSummary {
  const { title, execution, repository, local } = state;
  const steers = state.queue.flatMap(({ turnId: id, steer: text, started, cancelled }) =>
    text === undefined || started || cancelled ? [] : { id, text },
  );
  return {
    key,
    title,
    user,
    execution,
    repository,
    status: state.queue.length > 0 ? "running" : "idle",
    executor: local && { user: local.user, root: local.root, connected: local.connection !== undefined },
    ...(steers.length > 0 && { steers }),
    hasPatch: state.hasClone === true,
    createdAt,
    updatedAt,
  };
}

/** A store keeps a log without its first line. */
export function toLogHeader(
  { key, createdAt }: Pick<SessionRecord, "key" | "createdAt">,
  cwd = "",
): SessionHeader {
  return { type: "session", version: LOG_VERSION, id: key, cwd, createdAt };
}

/** Tells the watchers, and the owner, that the state has changed. */
export function announce({ record, emit }: Draft): void {
  emit({ type: "session_changed", data: { session: summarize(record) } });
}
