import type { IndexRequest } from "../code/index/messages.ts";
import { describeProgress, describeReply } from "../code/index/report.ts";
import { StemError } from "../base/errors.ts";
import { fence } from "../protocol/markdown.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { Command } from "./command.ts";
import { splitWord } from "../protocol/parse-command.ts";
import type { WorkspaceRun } from "./define.ts";

const HINT = "[status|update|rebuild|list [n]|search WORDS|embeddings on|off]";
const NOTICE_MS = 5000;

function parseRequest(action: string, rest: string): IndexRequest {
  if (action === "search" && rest) return { action, query: rest, limit: 8 };
  if (action === "list" && /^([1-9]\d*)?$/.test(rest))
    return { action, limit: Math.min(Number(rest || 50), 5000) };
  if (!rest && (action === "status" || action === "update" || action === "rebuild")) return { action };
  throw new StemError("usage", `Use /index ${HINT}.`);
}

const runIndex: WorkspaceRun<"code"> = async (argument, services, signal) => {
  const [word, rest] = splitWord(argument);
  const action = word.toLowerCase() || "status";
  const switches = action === "embeddings" && /^(on|off)$/i.test(rest);
  const request: IndexRequest = switches ? { action: "update" } : parseRequest(action, rest);
  if (switches)
    await (await import("./index/embeddings.ts")).switchEmbeddings(/on/i.test(rest), services, signal);
  let told = Date.now();
  const index = await services.code.loadIndex();
  const reply = await index.ask(request, signal, (progress) => {
    if (Date.now() - told < NOTICE_MS) return;
    told = Date.now();
    services.frontend.notify({ severity: "info", title: `${describeProgress(progress)}.` });
  });
  for (const { name } of "query" in request ? reply.files : [])
    services.redactor.lookNear(services.paths.resolve(name));
  return { message: fence(makeVisible(describeReply(request, reply))) };
};

export const indexCommand: Command = {
  name: "index",
  family: "Workspace",
  hint: HINT,
  description: "Show, update or search the index of the code",
  side: "executor",
  run: runIndex,
};
