// Starts the agent in this process. Every run loads this, so keep it to what a start needs.
export { type StemCodeAgent, createAgent } from "../acp/agent.ts";
export { createAuth } from "../acp/auth.ts";
export { readOpenParams, resolveFolder } from "../acp/open-params.ts";
export { createFileStore } from "../session/file-store.ts";
export type { SessionStore, SessionWriter } from "../session/store.ts";
