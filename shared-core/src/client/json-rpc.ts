// JSON-RPC with one agent. The ACP library's own client would add a validator larger than the whole chat view.
import { onAbortDuring } from "../base/abort.ts";
import { type ErrorCode, messageOf, StemError } from "../base/errors.ts";
import type { ErrorData } from "../protocol/meta.ts";

export const RPC = { authRequired: -32000, notFound: -32002, noMethod: -32601, internal: -32603 } as const;

export class RpcError extends StemError {
  readonly rpcCode: number;

  constructor(rpcCode: number, message: string, data?: Partial<ErrorData> | null) {
    super(data?.code ?? "failed", message);
    this.rpcCode = rpcCode;
  }
}

export interface Failure {
  code: ErrorCode;
  message: string;
}

export function failureOf(error: unknown): Failure {
  return { code: error instanceof StemError ? error.code : "failed", message: messageOf(error) };
}

export interface RpcMessage {
  jsonrpc?: "2.0";
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string; data?: ErrorData };
}

interface RpcHandlers {
  send(message: RpcMessage): void;
  onNotification(method: string, params: unknown): void;
  /** `signal` aborts when the agent withdraws the request, or the connection closes. */
  onRequest(method: string, params: unknown, signal: AbortSignal): Promise<unknown>;
}

export class JsonRpc {
  readonly #handlers: RpcHandlers;
  readonly #outgoing = new Map<unknown, { resolve(result: unknown): void; reject(error: unknown): void }>();
  readonly #incoming = new Map<unknown, AbortController>();
  readonly #closed = new AbortController();
  readonly closed: AbortSignal = this.#closed.signal;
  #nextId = 0;

  constructor(handlers: RpcHandlers) {
    this.#handlers = handlers;
  }

  /** `signal` asks the agent to give the request up. The promise still waits for the agent's reply. */
  async request<Result>(method: string, params: object, signal?: AbortSignal): Promise<Result> {
    this.closed.throwIfAborted();
    const id = this.#nextId++;
    const reply = new Promise<Result>((resolve, reject) => this.#outgoing.set(id, { resolve, reject }));
    const cancel = (): void => this.notify("$/cancel_request", { requestId: id });
    this.#send({ id, method, params });
    return signal ? onAbortDuring(reply, signal, cancel) : reply;
  }

  notify(method: string, params: object): void {
    this.#send({ method, params });
  }

  receive({ id, method, params, result, error }: RpcMessage): void {
    if (this.closed.aborted) return;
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
      this.#handlers.onNotification(method, params);
    }
  }

  /** Fails every open request, and every later one, with `reason`. */
  close(reason: unknown = new StemError("failed", "The connection to the agent has closed.")): void {
    this.#closed.abort(reason);
    for (const controller of this.#incoming.values()) controller.abort();
    for (const waiter of this.#outgoing.values()) waiter.reject(reason);
    this.#outgoing.clear();
  }

  #send(message: RpcMessage): void {
    if (!this.closed.aborted) this.#handlers.send({ jsonrpc: "2.0", ...message });
  }

  async #answer(id: number | string, method: string, params: unknown): Promise<void> {
    const controller = new AbortController();
    this.#incoming.set(id, controller);
    try {
      this.#send({ id, result: await this.#handlers.onRequest(method, params, controller.signal) });
    } catch (error) {
      const code = error instanceof RpcError ? error.rpcCode : RPC.internal;
      this.#send({ id, error: { code, message: messageOf(error) } });
    } finally {
      this.#incoming.delete(id);
    }
  }
}
