// A laptop that goes to sleep closes nothing, and TCP takes a quarter of an hour to give up on its stream.
import { randomUUID } from "node:crypto";
import { listUnanswered, type SessionState } from "../session-state.ts";
import type { OwnerParts } from "./parts.ts";

const QUIET_MS = 5_000;
const PATIENCE_MS = 10_000;
const PING = "ping-";

/** Has the executor's stream ended unless it answers. One that is only slow connects again. */
async function ping({ session, mailbox }: OwnerParts, to: string, connection: string): Promise<void> {
  const id = PING + randomUUID();
  const isReachable = ({ local }: SessionState) => local?.connection === connection;
  const event = { type: "executor_request", data: { intentId: id, method: "ping", params: {} }, to } as const;
  if (!(await mailbox.send({ id, to, event }, isReachable))) return;
  const answer =
    (await mailbox.receive(id, { signal: AbortSignal.timeout(PATIENCE_MS), isReachable })) ??
    (await mailbox.withdraw(id));
  mailbox.finish(id);
  if (!answer) await session.change(({ emit }) => emit({ type: "hang_up", data: { connection } }));
}

function findAwaited(state: SessionState): string | undefined {
  const { local } = state;
  if (!local?.connection || !local.methods.includes("ping")) return undefined;
  return listUnanswered(state, local.id).find(({ id }) => !id.startsWith(PING))?.id;
}

/**
 * Gives a function to call at each change of the state. An executor that keeps the session waiting is asked once
 * whether it is there, and once more if the user then chooses the cloud.
 */
export function watchForSleep(parts: OwnerParts): () => void {
  let watched: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  return () => {
    const { state, signal } = parts.session;
    const { id, connection } = state.local ?? {};
    const awaited = signal.aborted ? undefined : findAwaited(state);
    const subject = awaited && [connection, state.execution, awaited].join();
    if (subject === watched) return;
    watched = subject;
    clearTimeout(timer);
    if (awaited && id && connection)
      timer = setTimeout(() => void ping(parts, id, connection).catch(() => {}), QUIET_MS);
  };
}
