import { randomUUID } from "node:crypto";
import { createQueue } from "@stemcode/core/base/queue";
import type { Frontend } from "@stemcode/core/protocol/frontend";
import type { Method, Params, Result } from "@stemcode/core/protocol/executor-methods";
import { CLOUD, findTarget, isSettled, type SessionState } from "../session-state.ts";
import { CloudLine } from "./cloud-line.ts";
import type { Intent } from "./intent.ts";
import { askLocal } from "./local-line.ts";
import { move } from "./move.ts";
import type { OwnerParts } from "./parts.ts";

/** The session's two bodies, and which of them a request goes to. */
export class Bodies {
  readonly cloud: CloudLine;
  #parts: OwnerParts;
  #oneAtATime = createQueue();

  constructor(parts: OwnerParts, watchers: Frontend) {
    this.#parts = parts;
    this.cloud = new CloudLine(parts, watchers);
  }

  offers(id: string | undefined, method: Method): boolean {
    const { local } = this.#parts.session.state;
    return id === CLOUD || (id !== undefined && local?.id === id && local.methods.includes(method));
  }

  send<Name extends Method>(id: string, intent: Intent<Name>): Promise<Result<Name>> {
    return id === CLOUD ? this.cloud.ask(intent) : askLocal(this.#parts, id, intent);
  }

  /** For a request that no other owner would make again. */
  async ask<Name extends Method>(
    id: string,
    method: Name,
    params: Params<Name>,
    signal: AbortSignal,
  ): Promise<Result<Name>> {
    const intent = { id: randomUUID(), method, params, signal };
    return this.send(id, intent).finally(() => this.#parts.mailbox.finish(intent.id));
  }

  /** The body that is there now, for a question that should wait for nothing. */
  findPresent(): string | undefined {
    const { state } = this.#parts.session;
    const { body, local } = state;
    const isThere = body && !body.left && (body.id === CLOUD || (body.id === local?.id && local.connection));
    return isThere ? body.id : findTarget(state);
  }

  /** Finishes any move that is due. */
  settle(signal: AbortSignal): Promise<void> {
    const { session } = this.#parts;
    return this.#oneAtATime(async () => {
      while (findTarget(session.state) && !isSettled(session.state)) {
        signal.throwIfAborted();
        await move(this.#parts, this, signal);
      }
    });
  }

  /**
   * Waits for the body that the user chose, and moves the session there. Undefined if that is not one to answer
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
