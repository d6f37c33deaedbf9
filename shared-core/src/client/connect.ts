import type { AgentApp, AnyMessage, Stream } from "@agentclientprotocol/sdk";
import type { RpcMessage } from "./json-rpc.ts";
import { type ClientOptions, SessionClient } from "./session-client.ts";

/** A client of an agent that runs in this process, or at the other end of a stream of messages. */
export function connectClient(agent: AgentApp | Stream, options: ClientOptions): SessionClient {
  let send: (message: AnyMessage) => void;
  const client = new SessionClient((message) => send(message as AnyMessage), options);
  const { rpc } = client;
  const writable = new WritableStream<AnyMessage>({ write: (message) => rpc.receive(message as RpcMessage) });
  let closed: Promise<void>;
  if ("readable" in agent) {
    const writer = agent.writable.getWriter();
    send = (message) => void writer.write(message).catch(() => {});
    closed = agent.readable.pipeTo(writable);
  } else {
    const readable = new ReadableStream<AnyMessage>({
      start: (input) => void (send = (message) => input.enqueue(message)),
    });
    const connection = agent.connect({ readable, writable });
    closed = connection.closed.then(() => connection.signal.throwIfAborted());
  }
  closed.then(
    () => rpc.close(),
    (error: unknown) => rpc.close(error),
  );
  return client;
}
