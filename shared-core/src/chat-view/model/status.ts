import type { ViewStatus } from "../../protocol/host.ts";
import { makeVisible } from "../../base/visible-text.ts";
import type { Chat } from "./chat.ts";

const DETAIL_LENGTH = 200;

export function statusOf({ phase, asks, outbox, session }: Chat): ViewStatus {
  const [ask] = asks.list;
  const base = { waiting: asks.list.length, model: session?.option("model")?.currentValue };
  const brief = (text: string): string => makeVisible(text.slice(0, DETAIL_LENGTH));
  if (ask)
    return { ...base, state: "waiting", detail: brief(ask.type === "form" ? ask.message : ask.call.title) };
  if (phase.type === "failed") return { ...base, state: "failed", detail: brief(phase.failure.message) };
  if (phase.type === "ready") return { ...base, state: outbox.busy ? "working" : "idle" };
  return { ...base, state: phase.type === "stopped" ? "stopped" : "starting" };
}
