import { type AgentApp, ndJsonStream } from "@agentclientprotocol/sdk";
import { EventEmitter } from "node:events";
import { PassThrough, Readable, Writable } from "node:stream";
import { connectEditor, type EditorOptions } from "./editor.ts";

/** An agent in this process, behind the client that checks every message against ACP's schema. */
export function connectInProcess(
  app: AgentApp,
  cwd: string,
  editor: EditorOptions,
  onClosed = async () => {},
) {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const child = Object.assign(new EventEmitter(), { stdin, stdout, stderr, kill: () => stdin.end() });
  void app
    .connect(ndJsonStream(Writable.toWeb(stdout), Readable.toWeb(stdin) as any))
    .closed.then(onClosed)
    .then(() => child.emit("close", 0));
  return connectEditor(child as any, cwd, editor);
}
