// Several ACP connections over one agent's stdio, for a host that shows more than one view. The first is plain; each
// message of another travels inside a notification.

/** The host sets this variable to `1` for the agent. */
export const CONNECTIONS_VARIABLE = "STEMCODE_ACP_CONNECTIONS";
export const CONNECTION_NOTIFICATION = "_stemcode/connection";

export interface ConnectionParams<Message = unknown> {
  /** The host's choice. Its first message opens the connection. */
  id: number;
  /** Absent when the host closes the connection. Its sessions go on. */
  message?: Message;
}

export function wrapMessage<Message>(params: ConnectionParams<Message>): {
  jsonrpc: "2.0";
  method: string;
  params: ConnectionParams<Message>;
} {
  return { jsonrpc: "2.0", method: CONNECTION_NOTIFICATION, params };
}

const START = JSON.stringify(wrapMessage({ id: 0 })).replace(/"id".*/, "");

/** Undefined for a line of the first connection, which is told apart without parsing it. */
export function unwrapLine(line: string): ConnectionParams | undefined {
  return line.startsWith(START) ? (JSON.parse(line) as { params: ConnectionParams }).params : undefined;
}
