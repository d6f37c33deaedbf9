import type { ServerEvent } from "@stemcode/core/protocol/server/events";

/** What a session's replicas tell each other and its readers. A store treats it as opaque JSON. */
export type SessionEvent = ServerEvent;
