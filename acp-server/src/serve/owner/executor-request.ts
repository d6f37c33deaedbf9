import * as z from "zod";
import { StemError } from "@stemcode/core/base/errors";
import {
  type CallOptions,
  type Method,
  METHODS,
  type Params,
  type Result,
} from "@stemcode/core/protocol/executor-methods";

/** These change something, so none may run twice. */
export const RUN_ONCE = new Set<Method>(["call", "runCommand", "undoTurns"]);

/** One request to an executor. */
export interface ExecutorRequest<Name extends Method = Method> extends CallOptions {
  id: string;
  /** It is a step of a turn, so a replica that takes over makes it again under the same id. */
  recurs?: boolean;
  method: Name;
  params: Params<Name>;
}

/** No answer will come. Unless it was never `sent`, the request may have run. */
export class NoAnswer extends StemError {
  readonly sent: boolean;

  constructor(reason: string, sent = true) {
    super(
      "failed",
      sent ? `${reason}, so its outcome is unknown. Check before you repeat it.` : `${reason}.`,
    );
    this.sent = sent;
  }
}

export function checkResult<Name extends Method>(method: Name, value: unknown): Result<Name> {
  const { data, error } = METHODS[method].result.safeParse(value ?? null);
  if (!error) return data as Result<Name>;
  throw new StemError("failed", `The executor's answer to ${method} is malformed: ${z.prettifyError(error)}`);
}
