import { MessageTooLargeError, ndJsonStream } from "@agentclientprotocol/sdk";
import { Readable, Writable } from "node:stream";
import { StemError } from "@stemcode/core/base/errors";
import { formatSize, LIMITS } from "@stemcode/core/base/limits";
import { CONNECTIONS_VARIABLE } from "@stemcode/core/protocol/connections";
import type { Arguments } from "./arguments.ts";
import { onInterrupt } from "./exit.ts";
import { startAgent } from "./start-agent.ts";

/** Serves one client on stdin and stdout until it leaves. */
export async function serveAcp(args: Arguments): Promise<number> {
  const agent = args.connected
    ? await (await import("./connected/acp.ts")).startConnectedAgent(args)
    : startAgent(args, { inProcess: false });
  const stream = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin), {
    maxMessageBytes: LIMITS.message,
  });
  const connection = agent.app.connect(
    process.env[CONNECTIONS_VARIABLE] === "1"
      ? (await import("./acp-connections.ts")).splitConnections(stream, agent)
      : stream,
  );
  const code = await new Promise<number>((resolve) => {
    onInterrupt(resolve);
    void connection.closed.then(() => resolve(0));
  });
  await agent.close();
  if (connection.signal.reason instanceof MessageTooLargeError) {
    throw new StemError(
      "too_large",
      `An ACP message was larger than the limit of ${formatSize(LIMITS.message)}. Link to large files instead of embedding them.`,
    );
  }
  return code;
}
