import { setTimeout as sleep } from "node:timers/promises";
import { announce } from "../summary.ts";
import type { HeldSession } from "./held-session.ts";

const PATIENCE_MS = 3_000;

/**
 * Forgets the executor's connection if no replica holds it. One that died could not say that its streams had ended,
 * and the turn would wait for an executor that is gone. A holder that answers late puts the connection back.
 */
export async function callRoll(session: HeldSession): Promise<void> {
  if (!session.state.local?.connection) return;
  const doubted = await session.change(({ record, emit }) => {
    emit({ type: "roll_call", data: {} });
    return record.state.local?.connection;
  });
  await sleep(PATIENCE_MS, undefined, { signal: session.signal });
  await session.change((draft) => {
    const { local } = draft.record.state;
    if (!local?.connection || local.connection !== doubted) return;
    local.connection = undefined;
    announce(draft);
  });
}
