import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { RouteBody, RouteName, RouteReply } from "@stemcode/core/protocol/server/routes";
import type { SessionRecord, Token } from "../store/store.ts";

export type HttpContext = Context<{ Bindings: HttpBindings }>;

/** A request whose token, workspace, session and body have been checked. */
export interface ApiRequest<Name extends RouteName> {
  http: HttpContext;
  token: Token;
  workspace: string;
  /** Only on a route with a key. */
  session: SessionRecord;
  body: RouteBody<Name>;
}

export type Handlers<Names extends RouteName> = {
  [Name in Names]: (request: ApiRequest<Name>) => Promise<RouteReply<Name>>;
};

/** A failure that only HTTP has a name for. */
export class Refusal extends Error {
  readonly status: ContentfulStatusCode;
  readonly code: string;

  constructor(status: ContentfulStatusCode, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}
