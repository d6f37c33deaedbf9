export * from "../protocol/client/child-sessions.ts";
