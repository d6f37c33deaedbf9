import type { SessionNotification, SessionUpdate, StateUpdate } from "@agentclientprotocol/sdk";
import type { CallStatus } from "../executor.ts";
import { type CallMeta, metaOf } from "../meta.ts";

/** For a client with ACP's `subagents`: shows each subagent's task as a session of its own. */
export interface ChildSessions {
  /** What to send in place of an update of the session `sessionId`. */
  route(sessionId: string, update: SessionUpdate): SessionNotification[];
  /** The child session that a call was shown in. */
  findOwner(callId: string): string | undefined;
}

type CallUpdate = Extract<SessionUpdate, { sessionUpdate: "tool_call" | "tool_call_update" }>;

interface Child {
  id: string;
  title?: string | null;
  announced: boolean;
}

function toIdle(outcome: CallStatus): StateUpdate {
  const stopped = outcome === "interrupted" || outcome === "denied";
  return { state: "idle", stopReason: outcome === "done" ? "end_turn" : stopped ? "cancelled" : "error" };
}

export function createChildSessions(): ChildSessions {
  /** By the id of the call that delegated. */
  const children = new Map<string, Child>();
  const owners = new Map<string, string>();

  function announce(sessionId: string, child: Child, state?: StateUpdate): SessionNotification {
    child.announced = true;
    return {
      sessionId,
      update: { sessionUpdate: "subagent_update", sessionId: child.id, title: child.title, state },
    };
  }

  function routeTask(sessionId: string, child: Child, update: CallUpdate): SessionNotification[] {
    child.title = update.title ?? child.title;
    const link = { type: "session" as const, sessionId: child.id };
    const linked = { sessionId, update: { ...update, content: [...(update.content ?? []), link] } };
    if (update.status === "in_progress") return [announce(sessionId, child, { state: "running" }), linked];
    const outcome = metaOf<CallMeta>(update)?.outcome;
    // A task that was refused never had a session.
    if (!outcome || (!child.announced && outcome !== "done")) return [{ sessionId, update }];
    return [announce(sessionId, child, toIdle(outcome)), linked];
  }

  return {
    findOwner: (callId) => owners.get(callId),
    route(sessionId, update) {
      if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update")
        return [{ sessionId, update }];
      const { toolCallId, name } = update;
      const owner = children.get(metaOf<CallMeta>(update)?.parentCallId ?? "");
      if (owner) {
        owners.set(toolCallId, owner.id);
        // A replay has no live start to announce it at.
        return [...(owner.announced ? [] : [announce(sessionId, owner)]), { sessionId: owner.id, update }];
      }
      if (name === "agent_delegate")
        children.set(toolCallId, { id: `${sessionId}:${toolCallId}`, announced: false });
      const child = children.get(toolCallId);
      return child ? routeTask(sessionId, child, update) : [{ sessionId, update }];
    },
  };
}
