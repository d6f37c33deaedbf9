import { codeOf, ERROR_CODES, type ErrorCode, messageOf, StemError } from "../base/errors.ts";
import { failure } from "../protocol/server/routes.ts";
import { makeVisible } from "../base/visible-text.ts";

const LONGEST_MESSAGE = 2000;

const CODE_OF_STATUS: Record<number, ErrorCode> = {
  400: "usage",
  401: "refused",
  403: "refused",
  404: "session_not_found",
  413: "too_large",
};

/** A request to the server failed. `status` is absent when no answer came. */
export class ServerError extends StemError {
  readonly status?: number;

  constructor(code: ErrorCode, message: string, status?: number) {
    super(code, makeVisible(message.slice(0, LONGEST_MESSAGE)));
    this.status = status;
  }

  /** Whether the same request may succeed later, or at another replica. */
  get passing(): boolean {
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }
}

export function toErrorCode(code: string): ErrorCode | undefined {
  return ERROR_CODES.find((known) => known === code);
}

export function unreachable(url: string, error: unknown): ServerError {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  const cure = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(String(codeOf(cause)))
    ? "If you trust its certificate, set NODE_EXTRA_CA_CERTS to the file of that or of its authority."
    : "Check the address, and that the server runs.";
  return new ServerError("failed", `Cannot reach ${url} (${messageOf(cause) || codeOf(cause)}). ${cure}`);
}

export function unreadable(url: string, what: string): StemError {
  return new StemError(
    "failed",
    `${url} sent ${what} that this version of StemCode cannot read. Check the address, and that both ends run the same version.`,
  );
}

/** The failure that a response with this status and body stands for. */
export function refusal(url: string, status: number, body: unknown): ServerError {
  const said = failure.safeParse(body).data?.error;
  const fail = (message: string, code = toErrorCode(said?.code ?? "") ?? CODE_OF_STATUS[status]) =>
    new ServerError(code ?? "failed", message, status);
  // A browser reports a redirect as status 0.
  if (status < 400)
    return fail(`${url} redirects, and a token is never sent on. Use the server's own address.`);
  if (status === 401)
    return fail(`${url} does not accept this token. Sign in with a new one: stemcode login ${url}`);
  if (said) return fail(said.message);
  if (status === 413) return fail(`The request is too large for ${url} or its proxy. Send less.`);
  if (status === 429 || status >= 500) return fail(`${url} is not available (HTTP ${status}). Try again.`);
  return fail(
    `${url} answered HTTP ${status}, and not as a StemCode server does. Check the address.`,
    "failed",
  );
}
