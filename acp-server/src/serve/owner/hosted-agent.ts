import {
  client,
  type ClientCapabilities,
  type ClientContext,
  PROTOCOL_VERSION,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import { createAgent } from "@stemcode/core/acp/agent";
import { StemError } from "@stemcode/core/base/errors";
import type { Frontend } from "@stemcode/core/protocol/frontend";
import {
  CHANGES_NOTIFICATION,
  type ChangesNotification,
  type ClientMeta,
  withMeta,
} from "@stemcode/core/protocol/meta";
import type { SessionStore } from "@stemcode/core/session/store";
import { announce } from "../summary.ts";
import type { Bodies } from "./bodies.ts";
import type { OwnerParts } from "./parts.ts";
import { createRemoteExecutor } from "./remote-executor.ts";

/** The stream carries the richest form. A client's adapter reduces it to what that client knows. */
const CAPABILITIES: ClientCapabilities = {
  session: { notices: {}, compaction: {} },
  ...withMeta<ClientMeta>({}),
};

const refuse = () =>
  Promise.reject(new StemError("refused", "A server's session cannot reach other sessions."));
const NO_STORE: SessionStore = {
  create: refuse,
  open: refuse,
  read: refuse,
  readHeader: refuse,
  list: refuse,
  delete: refuse,
};

export interface HostedAgent {
  agent: ClientContext;
  close(): Promise<void>;
}

/** The same ACP agent as on a laptop, with the server as its client. What it says becomes the session's events. */
export async function hostAgent(parts: OwnerParts, bodies: Bodies, frontend: Frontend): Promise<HostedAgent> {
  const { replica, session, conversation } = parts;
  const { home, env, folder, redactor } = replica;
  let configuration = await replica.configure();
  let describedBody: string | undefined;
  const core = createAgent({
    home,
    env,
    flags: {},
    store: NO_STORE,
    inProcess: true,
    hosting: {
      conversation,
      openWorkplace: () => ({
        executor: createRemoteExecutor(parts, bodies),
        frontend,
        redactor,
        root: () => session.state.body?.root ?? session.state.local?.root ?? ".",
        configuration: () => configuration,
        reload: async () => void (configuration = await replica.configure()),
        hasMoved: () => describedBody !== (describedBody = session.state.body?.id),
      }),
    },
  });

  function pass(update: SessionUpdate): void {
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
      const data = { text: update.content.text, messageId: update.messageId ?? undefined };
      return session.publish({ type: "assistant_delta", data });
    }
    session.publish({ type: "session_update", data: { update } });
    const title = update.sessionUpdate === "session_info_update" && update.title;
    if (!title) return;
    session
      .change((draft) => {
        draft.record.state.title = title;
        announce(draft);
      })
      .catch(() => {});
  }

  const connection = client({ name: "stemcode-server" })
    .onNotification("session/update", ({ params }) => pass(params.update))
    .onNotification(
      CHANGES_NOTIFICATION,
      (params) => params as ChangesNotification,
      ({ params: { turns } }) => session.publish({ type: "changes", data: { turns } }),
    )
    .connect(core.app);
  const { agent } = connection;
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: CAPABILITIES });
  await agent.request("session/resume", { sessionId: session.key, cwd: folder, mcpServers: [] });
  return { agent, close: () => core.close().finally(() => connection.close()) };
}
