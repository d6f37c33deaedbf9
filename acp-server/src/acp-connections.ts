import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";
import type { StemCodeAgent } from "@stemcode/core/protocol/agent/handlers";
import {
  CONNECTION_NOTIFICATION,
  type ConnectionParams,
  wrapMessage,
} from "@stemcode/core/protocol/connections";

/** Serves the further connections that travel inside `stdio`, and returns the stream of the first. */
export function splitConnections(stdio: Stream, agent: StemCodeAgent): Stream {
  const writer = stdio.writable.getWriter();
  const inputs = new Map<number, ReadableStreamDefaultController<AnyMessage>>();

  function connect(id: number): void {
    agent.createApp().connect({
      readable: new ReadableStream({
        start: (input) => void inputs.set(id, input),
        cancel: () => void inputs.delete(id),
      }),
      writable: new WritableStream({ write: (message) => writer.write(wrapMessage({ id, message })) }),
    });
  }

  function deliver({ id, message }: ConnectionParams<AnyMessage>): void {
    if (message) {
      if (!inputs.has(id)) connect(id);
      inputs.get(id)?.enqueue(message);
    } else {
      inputs.get(id)?.close();
      inputs.delete(id);
    }
  }

  const splitter = new TransformStream<AnyMessage, AnyMessage>({
    transform(message, first) {
      if (Object(message).method === CONNECTION_NOTIFICATION) deliver(Object(Object(message).params));
      else first.enqueue(message);
    },
  });
  return {
    readable: stdio.readable.pipeThrough(splitter),
    writable: new WritableStream({ write: (message) => writer.write(message) }),
  };
}
