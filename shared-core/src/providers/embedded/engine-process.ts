// The program `dist/local-engine.js`. It holds the model, so that a crash in native code or a lack of memory
// ends this process and not the session.
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../base/errors.ts";
import { createQueue } from "../../base/queue.ts";
import { type Functions, type HistoryItem, toFunctions, toHistory } from "./chat-format.ts";
import type { EngineSetUp, Order, Report } from "./protocol.ts";

/** The least room that is worth starting a reply in. */
const LEAST_REPLY = 128;

interface Sequence {
  contextSize: number;
  tokenMeter: { usedInputTokens: number; usedOutputTokens: number };
}

/** The part of node-llama-cpp that is used. */
interface Library {
  getLlama: (options: object) => Promise<{
    cpuMathCores: number;
    loadModel(
      options: object,
    ): Promise<{ createContext(options: object): Promise<{ getSequence(): Sequence }> }>;
  }>;
  LlamaChat: new (options: { contextSequence: Sequence }) => {
    sequence: Sequence;
    model: { tokenizer: unknown };
    chatWrapper: {
      generateContextState(options: {
        chatHistory: HistoryItem[];
        availableFunctions?: Functions;
        documentFunctionParams: boolean;
      }): { contextText: { tokenize(tokenizer: unknown): unknown[] } };
    };
    generateResponse(
      history: HistoryItem[],
      options: object,
    ): Promise<{
      functionCalls?: { functionName: string; params: unknown }[];
      metadata: { stopReason: string };
    }>;
  };
}

async function load({
  runtime,
  modelPath,
  window,
}: EngineSetUp): Promise<InstanceType<Library["LlamaChat"]>> {
  const entry = pathToFileURL(join(runtime, "node_modules/node-llama-cpp/dist/index.js"));
  const { getLlama, LlamaChat }: Library = await import(entry.href);
  const llama = await getLlama({ build: "never", progressLogs: false });
  const model = await llama.loadModel({ modelPath });
  // The library starts at least four threads, and on fewer cores they spend their time waiting for each other.
  const threads = Math.min(llama.cpuMathCores, availableParallelism());
  const context = await model.createContext({ contextSize: { max: window }, threads });
  return new LlamaChat({ contextSequence: context.getSequence() });
}

const send = (report: Report) => process.send?.(report);
let loading: ReturnType<typeof load> | undefined;

async function generate(
  { id, request, thoughtTokens }: Order & { type: "generate" },
  signal: AbortSignal,
): Promise<Report> {
  const chat = await (loading ??= load(JSON.parse(process.argv[2] ?? "")));
  signal.throwIfAborted();
  const { contextSize: window, tokenMeter } = chat.sequence;
  send({ id, type: "loaded", window });
  const [history, functions] = [toHistory(request), toFunctions(request)];
  const state = { chatHistory: history, availableFunctions: functions, documentFunctionParams: true };
  const tokens = chat.chatWrapper
    .generateContextState(state)
    .contextText.tokenize(chat.model.tokenizer).length;
  // Left to itself, the library would make room by erasing the start of the conversation.
  if (tokens + 2 * LEAST_REPLY > window) return { id, type: "overflow", tokens, window };
  const before = { read: tokenMeter.usedInputTokens, written: tokenMeter.usedOutputTokens };
  const { functionCalls = [], metadata } = await chat.generateResponse(history, {
    functions,
    documentFunctionParams: true,
    maxTokens: window - tokens - LEAST_REPLY,
    contextShift: { size: 1 },
    budgets: { thoughtTokens },
    // Greedy decoding makes thinking models loop, and a penalty on repeats makes them misquote code.
    temperature: 0.6,
    topP: 0.95,
    topK: 20,
    repeatPenalty: false,
    signal,
    onResponseChunk: ({ segmentType, text }: { segmentType?: string; text: string }) =>
      send({ id, type: "delta", delta: { type: segmentType === "thought" ? "thought" : "text", text } }),
  });
  const calls = functionCalls.map(({ functionName, params }) => ({
    id: "",
    name: functionName,
    arguments: JSON.stringify(params ?? {}, (_key, value: unknown) => value ?? undefined),
  }));
  const usage = {
    inputTokens: tokens,
    cachedInputTokens: Math.max(0, tokens - (tokenMeter.usedInputTokens - before.read)),
    outputTokens: tokenMeter.usedOutputTokens - before.written,
  };
  const finish = metadata.stopReason === "maxTokens" && calls.length === 0 ? "length" : "stop";
  return { id, type: "done", reply: { calls, finish, usage } };
}

const running = new Map<number, AbortController>();
// There is one context, so parallel agents take turns.
const inOrder = createQueue();

process.on("message", (order: Order) => {
  const { id } = order;
  if (order.type === "cancel") return running.get(id)?.abort();
  const stop = new AbortController();
  running.set(id, stop);
  void inOrder(() => generate(order, stop.signal))
    .catch((error: unknown): Report => ({ id, type: "failed", message: messageOf(error) }))
    .then((report) => running.delete(id) && send(report));
});
// An ordinary exit would wait for the native threads.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
// Ctrl+C in a terminal reaches the whole group, and is for StemCode to act on.
process.on("SIGINT", () => {});
