// The terminal's connection to its agent. It holds the SDK, so it is loaded after the prompt is up.
import {
  client,
  type ClientConnection,
  type ClientContext,
  PROTOCOL_VERSION,
  type SessionNotification,
} from "@agentclientprotocol/sdk";
import {
  CHANGES_NOTIFICATION,
  type ChangesNotification,
  type ClientMeta,
  TURN_NOTIFICATION,
  type TurnNotification,
  withMeta,
} from "@stemcode/core/protocol/meta";
import type { AgentLink } from "./agent-link.ts";
import type { ChatView } from "./chat-view.ts";

interface Handlers extends Pick<ChatView, "approve" | "fillForm"> {
  receive(notification: SessionNotification): void;
  noteTurn(news: TurnNotification): void;
  noteChanges(news: ChangesNotification): void;
}

export function connect(agent: AgentLink["agent"], handlers: Handlers): ClientConnection {
  const app = client({ name: "stemcode" })
    .onNotification("session/update", ({ params }) => handlers.receive(params))
    .onNotification(
      TURN_NOTIFICATION,
      (params) => params as TurnNotification,
      ({ params }) => handlers.noteTurn(params),
    )
    .onNotification(
      CHANGES_NOTIFICATION,
      (params) => params as ChangesNotification,
      ({ params }) => handlers.noteChanges(params),
    )
    .onRequest("session/request_permission", ({ params, signal }) => handlers.approve(params, signal))
    .onRequest("elicitation/create", ({ params, signal }) => handlers.fillForm(params, signal));
  // The two overloads do not take a union.
  return "readable" in agent ? app.connect(agent) : app.connect(agent);
}

export async function initialize(agent: ClientContext): Promise<void> {
  const clientCapabilities = {
    session: { notices: {}, compaction: {} },
    elicitation: { form: {} },
    ...withMeta<ClientMeta>({}),
  };
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities });
}
