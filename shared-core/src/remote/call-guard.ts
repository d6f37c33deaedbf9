import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { Frontend } from "../protocol/frontend.ts";

export interface CallGuard {
  frontend: Frontend;
  /** Passes on an update from the server, now or after the approval of its call. */
  pass(update: SessionUpdate): void;
}

/**
 * Editors draw an approval on its tool call, and apply updates to it while the user reads. Unguarded, a server could
 * retitle a deletion as a read.
 */
export function guardCalls(frontend: Frontend, send: (update: SessionUpdate) => void): CallGuard {
  const open = new Map<string, { approvals: number; held: SessionUpdate[] }>();
  const approve: Frontend["approve"] = async (request, signal) => {
    const call = open.get(request.callId) ?? { approvals: 0, held: [] };
    open.set(request.callId, call);
    call.approvals++;
    // A field that is left out would keep what the server had put there.
    const { content = [], locations = [] } = request.view;
    try {
      return await frontend.approve({ ...request, view: { ...request.view, content, locations } }, signal);
    } finally {
      if (--call.approvals === 0) {
        open.delete(request.callId);
        call.held.forEach(send);
      }
    }
  };
  return {
    frontend: { ...frontend, approve },
    pass(update) {
      const call = "toolCallId" in update ? open.get(update.toolCallId) : undefined;
      if (call) call.held.push(update);
      else send(update);
    },
  };
}
