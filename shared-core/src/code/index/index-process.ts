// The entry point of the index process, which keeps parsing, its memory and the embedding runtime out of the session.
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";
import { createAnswerer } from "./answer.ts";
import type { IndexRequest, IndexSettings } from "./messages.ts";

const [root = "", home = ""] = process.argv.slice(2);
const rpc = createMessageConnection(
  new StreamMessageReader(process.stdin),
  new StreamMessageWriter(process.stdout),
);
const answerer = createAnswerer(root, home, (progress) => void rpc.sendNotification("progress", progress));
rpc.onRequest("ask", (request: IndexRequest, settings: IndexSettings) => answerer.answer(request, settings));
rpc.onRequest("save", () => answerer.save());
rpc.onClose(() => process.exit());
rpc.listen();
