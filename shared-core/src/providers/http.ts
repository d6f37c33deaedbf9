// Node's own client, not `fetch`: that one is slow to load, ignores proxy variables, and gives up on a model
// that is silent for five minutes.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { findProxy } from "../system/find-proxy.ts";
import { VERSION } from "../base/version.ts";
import { codeOf, messageOf } from "../base/errors.ts";
import { classifyFailure, type Subject } from "./classify-failure.ts";
import { ProviderError } from "./provider-error.ts";

// With the retries for an unreachable host, a dead endpoint fails within 20 seconds.
const CONNECT_MS = 5_000;

export interface HttpRequest extends Subject {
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

function explainUnreachable({ url, cures }: HttpRequest, error: unknown): ProviderError {
  const code = codeOf(error) ?? messageOf(error);
  if (/CERT|SIGNATURE/.test(code)) {
    const cure = "If your network inspects TLS, set NODE_EXTRA_CA_CERTS to its certificate.";
    return new ProviderError(
      "provider_unreachable",
      `The certificate of ${url.host} is not trusted (${code}). ${cure}`,
    );
  }
  const cure = cures?.down ?? "Check that the server is running and that the base URL is right.";
  return new ProviderError("provider_unreachable", `Cannot reach ${url.host} (${code}). ${cure}`, {
    retry: "unreachable",
  });
}

/** Sends a request and returns its response, unread, whatever its status. */
export async function exchange(sent: HttpRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { url, headers, body, idleMs } = sent;
  const secure = url.protocol === "https:";
  const { request } = secure ? await import("node:https") : await import("node:http");
  const agent = await findProxy(url);
  signal.throwIfAborted();
  const form = body instanceof URLSearchParams;
  const payload = body === undefined ? undefined : Buffer.from(form ? body.toString() : toJson(body));
  return new Promise<IncomingMessage>((resolve, reject) => {
    let connected = false;
    let incoming: IncomingMessage | undefined;
    const outgoing = request(url, {
      method: sent.method ?? (payload ? "POST" : "GET"),
      headers: {
        "user-agent": `stemcode/${VERSION}`,
        ...(payload && { "content-type": form ? "application/x-www-form-urlencoded" : "application/json" }),
        ...headers,
      },
      agent,
    });
    const fail = (error: unknown) => {
      clearTimeout(deadline);
      if (signal.aborted) return reject(signal.reason);
      if (error instanceof ProviderError) return reject(error);
      if (!connected) return reject(explainUnreachable(sent, error));
      // A server may close a kept connection just as we use it again; llama-server does after every stream.
      const stale = outgoing.reusedSocket && !incoming && /^(ECONNRESET|EPIPE)$/.test(codeOf(error) ?? "");
      if (stale) return resolve(exchange(sent, signal));
      reject(
        new ProviderError(
          "provider_error",
          `${url.host} closed the connection (${codeOf(error) ?? messageOf(error)}). Try again.`,
          { retry: "transient" },
        ),
      );
    };
    const deadline = setTimeout(() => {
      // A request that still waits for its proxy has no socket, so destroying it would raise no error.
      fail(new Error("no answer"));
      outgoing.destroy();
    }, CONNECT_MS);
    // Not the `signal` option: if the whole reply has arrived unread, its error reaches a socket with no listener.
    const abort = () => {
      fail(signal.reason);
      (incoming ?? outgoing).destroy();
    };
    signal.addEventListener("abort", abort, { once: true });
    outgoing.once("close", () => signal.removeEventListener("abort", abort));
    const onConnect = () => {
      connected = true;
      clearTimeout(deadline);
      outgoing.setTimeout(idleMs, () => {
        if (idleMs === 0) return;
        const cure = "Raise Application.Tools.httpClientTimeoutSeconds, or set it to 0.";
        (incoming ?? outgoing).destroy(
          new ProviderError("provider_error", `${url.host} was silent for ${idleMs / 1000} s. ${cure}`),
        );
      });
    };
    outgoing.on("socket", (socket) => {
      if (outgoing.reusedSocket || (agent && !secure)) onConnect();
      else socket.once(secure ? "secureConnect" : "connect", onConnect);
    });
    outgoing.on("error", fail).on("response", (message) => {
      clearTimeout(deadline);
      resolve((incoming = message));
    });
    outgoing.end(payload);
  });
}

/** Sends a request and returns its successful response, unread. Anything else is a `ProviderError`. */
export async function send(request: HttpRequest, signal: AbortSignal): Promise<IncomingMessage> {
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
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}

export async function requestJson(request: HttpRequest, signal: AbortSignal): Promise<unknown> {
  const body = await readBody(await send(request, signal));
  signal.throwIfAborted();
  return body;
}
