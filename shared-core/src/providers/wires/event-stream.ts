import type { IncomingMessage } from "node:http";
import { APIError } from "openai/core/error";
import { Stream } from "openai/core/streaming";
import { codeOf, messageOf } from "../../base/errors.ts";
import { classifyFailure } from "../classify-failure.ts";
import { prepareRequest } from "../connection.ts";
import { readBody, send } from "../http.ts";
import type { ModelRequest } from "../model.ts";
import { brokenStream, ProviderError } from "../provider-error.ts";
import type { Wire } from "../table.ts";
import { hasImages } from "./fit-request.ts";
import type { Target } from "./wire.ts";

/** Copilot bills the requests that a user starts, and must be told of images. */
function describeForCopilot({ messages }: ModelRequest): Record<string, string> {
  return {
    "x-initiator": messages.at(-1)?.role === "user" ? "user" : "agent",
    "openai-intent": "conversation-edits",
    ...(hasImages(messages) && { "copilot-vision-request": "true" }),
  };
}

async function* decodeLines<Event>(response: IncomingMessage): AsyncGenerator<Event> {
  let rest = "";
  for await (const chunk of response.setEncoding("utf8")) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
  if (rest.trim()) yield JSON.parse(rest);
}

/** Gateways put the upstream's status in an error's `code`, where others have a word, their own number or null. */
function readStatus(error: unknown): number | undefined {
  const status = Number(Object(error).code);
  return status >= 400 && status < 600 ? status : undefined;
}

export interface EventStream<Event> {
  events: AsyncIterable<Event>;
  /** For a failure that an event reports. */
  refuse(body: unknown): ProviderError;
  breakOff(cause: string): ProviderError;
}

/**
 * Sends a request for a stream of events. Only the `openai` package's decoder is used: its client drops error
 * bodies that are not in OpenAI's shape, and adds headers from `OPENAI_*` variables for any host.
 */
export async function openStream<Event>(
  { connection, model, sessionId }: Target,
  request: ModelRequest,
  route: { wire: Wire; path: string; body: unknown },
  signal: AbortSignal,
): Promise<EventStream<Event>> {
  const { id, sessionHeader } = connection.provider;
  const prepared = await prepareRequest(connection, { ...route, model }, signal);
  const headers = {
    ...prepared.headers,
    ...(sessionHeader && { [sessionHeader]: sessionId }),
    ...(id === "github-copilot" && describeForCopilot(request)),
  };
  const { host } = prepared.url;
  const refuse = (body: unknown, status = readStatus(body)) =>
    classifyFailure({ host, model, cures: prepared.cures, status, body });
  const breakOff = (cause: string) => brokenStream(host, cause);
  const response = await send({ ...prepared, headers }, signal);
  // Ollama's lines are JSON, so that label says nothing against them.
  const notStream = route.wire === "ollama" ? /\/html/ : /\/(json|html)/;
  if (notStream.test(response.headers["content-type"] ?? "")) {
    const body = await readBody(response);
    const { error }: { error?: unknown } = Object(body);
    throw refuse(error ? body : "it answered without streaming", readStatus(error) ?? response.statusCode);
  }

  async function* decode(): AsyncGenerator<Event> {
    try {
      // The decoder reads nothing of a Response but its body, as an async iterable.
      yield* route.wire === "ollama"
        ? decodeLines<Event>(response)
        : Stream.fromSSEResponse<Event>({ body: response } as unknown as Response, new AbortController());
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ProviderError) throw error;
      throw error instanceof APIError ? refuse(error.error) : breakOff(codeOf(error) ?? messageOf(error));
    } finally {
      if (!response.complete) response.destroy();
    }
    // The decoder ends quietly on an abort.
    signal.throwIfAborted();
  }
  return { events: decode(), refuse, breakOff };
}
