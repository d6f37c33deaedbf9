import { RequestError } from "@agentclientprotocol/sdk";
import { type ErrorCode, messageOf, StemError } from "../../base/errors.ts";
import type { ErrorData } from "../meta.ts";
import { makeVisible } from "../../base/visible-text.ts";

const RPC_CODES: Partial<Record<ErrorCode, number>> = { usage: -32602, session_not_found: -32002 };

function toRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const code = error instanceof StemError ? error.code : "failed";
  return new RequestError(RPC_CODES[code] ?? -32603, makeVisible(messageOf(error)), {
    code,
  } satisfies ErrorData);
}

/** A handler whose failures reach the client with their message and code. */
export function reporting<Context, Result>(
  handle: (context: Context) => Promise<Result>,
): (context: Context) => Promise<Result> {
  return (context) => handle(context).catch((error: unknown) => Promise.reject(toRequestError(error)));
}
