import { randomUUID } from "node:crypto";
import { createQueue } from "@stemcode/core/base/queue";
import type { Frontend } from "@stemcode/core/protocol/frontend";
import type { Method, Params, Result } from "@stemcode/core/protocol/executor-methods";
import { CLOUD, findTarget, isSettled, type SessionState } from "../session-state.ts";
import { CloudExecutor } from "./cloud-executor.ts";
import type { ExecutorRequest } from "./executor-request.ts";
import { askAttached } from "./attached-executor.ts";
import type { OwnerParts } from "./parts.ts";

/** The session's executors, in the cloud and on a user's machine, and which of them a request goes to. */
export class Executors {
  readonly cloud: CloudExecutor;
  #parts: OwnerParts;
  #move: (signal: AbortSignal) => Promise<void>;
  #oneAtATime = createQueue();

  constructor(parts: OwnerParts, watchers: Frontend, move: (signal: AbortSignal) => Promise<void>) {
    this.#move = move;
    this.#parts = parts;
    this.cloud = new CloudExecutor(parts, watchers);
  }

  offers(id: string | undefined, method: Method): boolean {
    const { local } = this.#parts.session.state;
    return id === CLOUD || (id !== undefined && local?.id === id && local.methods.includes(method));
  }

  send<Name extends Method>(id: string, request: ExecutorRequest<Name>): Promise<Result<Name>> {
    return id === CLOUD ? this.cloud.ask(request) : askAttached(this.#parts, id, request);
  }

  /** For a request that is no step of a turn, so a replica that takes over will not repeat it. */
  async ask<Name extends Method>(
    id: string,
    method: Name,
    params: Params<Name>,
    signal: AbortSignal,
  ): Promise<Result<Name>> {
    const request = { id: randomUUID(), method, params, signal };
    return this.send(id, request).finally(() => this.#parts.pending.finish(request.id));
  }

  /** The executor that is connected now, for a request that should not wait for one. */
  findPresent(): string | undefined {
    const { state } = this.#parts.session;
    const { body: current, local } = state;
    if (!current || current.left) return findTarget(state);
    const isThere = current.id === CLOUD || (current.id === local?.id && local.connection);
    return isThere ? current.id : findTarget(state);
  }

  /** Finishes any move that is due. */
  settle(signal: AbortSignal): Promise<void> {
    const { session } = this.#parts;
    return this.#oneAtATime(async () => {
      while (findTarget(session.state) && !isSettled(session.state)) {
        signal.throwIfAborted();
        await this.#move(signal);
      }
    });
  }

  /**
   * Waits for the executor that the user chose, and moves the session there. Undefined if it does not have
   * this method. Only a tool call waits for an executor that has yet to attach.
   */
  async reach(method: Method, signal: AbortSignal): Promise<string | undefined> {
    const { session, activity } = this.#parts;
    const isWanted = ({ execution, local }: SessionState) =>
      method === "call" || this.offers(execution === "cloud" ? CLOUD : local?.id, method);
    while (isWanted(session.state)) {
      if (isSettled(session.state)) return findTarget(session.state);
      if (findTarget(session.state)) await this.settle(signal);
      else
        await activity.during(
          "waiting",
          session.until((state) => findTarget(state) ?? !isWanted(state), signal),
        );
    }
    return undefined;
  }
}
