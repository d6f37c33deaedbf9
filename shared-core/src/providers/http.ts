// JSON requests to a provider, whose failures become `ProviderError`s.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { parseJson } from "../base/fallible.ts";
import { type HttpFailure, sendRequest } from "../system/http.ts";
import { classifyFailure, type Subject } from "./classify-failure.ts";
import { ProviderError } from "./provider-error.ts";

// With the retries for an unreachable host, a dead endpoint fails within 20 seconds.
const CONNECT_MS = 5_000;

export interface JsonRequest extends Subject {
  url: URL;
  headers: Record<string, string>;
  /** By default POST with a body, and GET without. */
  method?: string;
  /** Sent as a form if it is `URLSearchParams`, otherwise as JSON. */
  body?: unknown;
  /** The longest silence, once connected. 0 waits for ever. */
  idleMs: number;
}

/** Cutting text can leave half of a surrogate pair, for which strict parsers refuse the whole request. */
function toJson(body: unknown): string {
  // JSON.stringify escapes only the lone ones.
  const json = JSON.stringify(body);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f][\da-f]{2})/g, (escape) => (escape.length > 2 ? "\ufffd" : escape));
}

export function readRetryAfter(headers: IncomingHttpHeaders): number | undefined {
  const value = headers["retry-after"] ?? "";
  const candidates = [
    Number(headers["retry-after-ms"]),
    value ? Number(value) * 1000 : NaN,
    Date.parse(value) - Date.now(),
  ];
  const wait = candidates.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

function explain(failure: HttpFailure, problem: string, cures: Subject["cures"]): ProviderError {
  switch (failure) {
    case "unreachable": {
      const cure = cures?.down ?? "Check that the server is running and that the base URL is right.";
      return new ProviderError("provider_unreachable", `${problem} ${cure}`, { retry: "unreachable" });
    }
    case "certificate":
      return new ProviderError("provider_unreachable", problem);
    case "closed":
      return new ProviderError("provider_error", problem, { retry: "transient" });
    case "silent": {
      const cure = cures?.silent ?? "Raise Application.Tools.httpClientTimeoutSeconds, or set it to 0.";
      return new ProviderError("provider_error", `${problem} ${cure}`);
    }
  }
}

/** Sends a request and returns its response, unread, whatever its status. */
export function exchange(request: JsonRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { body, headers, cures } = request;
  const form = body instanceof URLSearchParams;
  const type = form ? "application/x-www-form-urlencoded" : "application/json";
  return sendRequest(
    {
      ...request,
      headers: body === undefined ? headers : { "content-type": type, ...headers },
      body: body === undefined ? undefined : Buffer.from(form ? body.toString() : toJson(body)),
      connectMs: CONNECT_MS,
      repeatable: true,
      explain: (failure, problem) => explain(failure, problem, cures),
    },
    signal,
  );
}

/** Sends a request and returns its successful response, unread. Anything else is a `ProviderError`. */
export async function send(request: JsonRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { url, model, cures } = request;
  const response = await exchange(request, signal);
  const status = response.statusCode ?? 0;
  if (status >= 200 && status < 300) return response;
  throw classifyFailure({
    host: url.host,
    model,
    cures,
    status,
    body: await readBody(response),
    waitMs: readRetryAfter(response.headers),
  });
}

/** A whole body: its JSON value, or its text if it is not JSON. */
export async function readBody(response: IncomingMessage): Promise<unknown> {
  const body = await text(response).catch(() => "");
  return parseJson(body) ?? body;
}

export async function requestJson(request: JsonRequest, signal: AbortSignal): Promise<unknown> {
  const body = await readBody(await send(request, signal));
  signal.throwIfAborted();
  return body;
}
