// A team server's client, and the session backend over it. It runs in browsers.
export { parseServerUrl } from "../remote/address.ts";
export { followSession } from "../remote/event-stream.ts";
export { ServerError } from "../remote/failures.ts";
export type { LocalSide, Opening } from "../remote/local-side.ts";
export { createRemoteAgent } from "../remote/remote-backend.ts";
export { type ServerClient, createServerClient } from "../remote/server-client.ts";
export { showAll } from "../remote/server-text.ts";
