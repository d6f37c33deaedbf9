import { messageOf, type ErrorCode } from "../../base/errors.ts";
import type { ErrorData } from "../../protocol/meta.ts";

export const RPC = { authRequired: -32000, notFound: -32002, noMethod: -32601, internal: -32603 } as const;

export class RpcError extends Error {
  readonly rpcCode: number;
  readonly code: ErrorCode;

  constructor(rpcCode: number, message: string, data?: Partial<ErrorData> | null) {
    super(message);
    this.rpcCode = rpcCode;
    this.code = data?.code ?? "failed";
  }
}

export interface Failure {
  code: ErrorCode;
  message: string;
}

export function failureOf(error: unknown): Failure {
  return { code: error instanceof RpcError ? error.code : "failed", message: messageOf(error) };
}

interface Envelope {
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string; data?: ErrorData };
}

export interface Peer {
  write(line: string): void;
  log(level: "error" | "debug", text: string): void;
  onNotification(method: string, params: unknown): void;
  /** `signal` aborts when the agent withdraws the request, or ends. */
  onRequest(method: string, params: unknown, signal: AbortSignal): Promise<unknown>;
}

/** JSON-RPC with one agent process. The SDK's own would bring a validator larger than the whole view. */
export class Connection {
  readonly #peer: Peer;
  readonly #outgoing = new Map<unknown, { resolve(result: unknown): void; reject(error: Error): void }>();
  readonly #incoming = new Map<unknown, AbortController>();
  #nextId = 0;
  #partial = "";
  closed = false;

  constructor(peer: Peer) {
    this.#peer = peer;
  }

  request<Result>(method: string, params: object): Promise<Result> {
    if (this.closed) return Promise.reject(new Error("StemCode is not running."));
    const id = this.#nextId++;
    this.#send({ id, method, params });
    return new Promise((resolve, reject) => this.#outgoing.set(id, { resolve, reject }));
  }

  notify(method: string, params: object): void {
    this.#send({ method, params });
  }

  receive(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? "";
    for (const line of lines) {
      if (this.closed || !line.trim()) continue;
      try {
        this.#dispatch(JSON.parse(line) as Envelope);
      } catch (error) {
        this.#peer.log("error", `Ignored a line from the agent: ${messageOf(error)}`);
      }
    }
  }

  close(): void {
    this.closed = true;
    for (const controller of this.#incoming.values()) controller.abort();
    for (const waiter of this.#outgoing.values()) waiter.reject(new Error("StemCode is not running."));
    this.#outgoing.clear();
  }

  #send(envelope: Envelope): void {
    if (this.closed) return;
    if (envelope.method) this.#peer.log("debug", `→ ${envelope.method}`);
    this.#peer.write(`${JSON.stringify({ jsonrpc: "2.0", ...envelope })}\n`);
  }

  #dispatch({ id, method, params, result, error }: Envelope): void {
    if (method === undefined) {
      const waiter = this.#outgoing.get(id);
      this.#outgoing.delete(id);
      if (error) waiter?.reject(new RpcError(error.code, error.message, error.data));
      else waiter?.resolve(result);
    } else if (id !== undefined) {
      void this.#answer(id, method, params);
    } else if (method === "$/cancel_request") {
      this.#incoming.get((params as { requestId: unknown }).requestId)?.abort();
    } else {
      this.#peer.onNotification(method, params);
    }
  }

  async #answer(id: number | string, method: string, params: unknown): Promise<void> {
    const controller = new AbortController();
    this.#incoming.set(id, controller);
    this.#peer.log("debug", `← ${method}`);
    try {
      this.#send({ id, result: await this.#peer.onRequest(method, params, controller.signal) });
    } catch (error) {
      const code = error instanceof RpcError ? error.rpcCode : RPC.internal;
      this.#send({ id, error: { code, message: messageOf(error) } });
    } finally {
      this.#incoming.delete(id);
    }
  }
}
