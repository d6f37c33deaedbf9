// For a program that runs sessions by itself, as the team server does: live sessions, their log and commands.
export { type LiveSession, openLiveSession } from "../acp/live-session.ts";
export { chooseProvider, chooseToolOutput, describeSelections } from "../acp/options.ts";
export type { AgentOptions } from "../acp/wiring.ts";
export { openLocalWorkplace } from "../acp/workplace.ts";
export { hasTool, listProfiles } from "../agent/profiles.ts";
export type { SteerInbox } from "../agent/session.ts";
export { suggestSubagents } from "../agent/subagents/team.ts";
export { replayUpdates, usageUpdates } from "../agent/updates.ts";
export { findCommand, listAvailableCommands, runExecutorCommand } from "../commands/catalogue.ts";
export { TEAM_SERVER } from "../commands/host.ts";
export { promptText } from "../commands/turns.ts";
export { getFromHub, locateOnHub } from "../providers/embedded/hub.ts";
export { exchange, readBody, readRetryAfter } from "../providers/http.ts";
export { openBrowser } from "../providers/sign-in/oauth.ts";
export { Conversation, pathTo } from "../session/conversation.ts";
export { type Entry, type EntryOf, LOG_VERSION, type SessionHeader } from "../session/entries.ts";
export { encodeLine, loadLog, parseLog } from "../session/log-format.ts";
export { findSteer, textOf, textPart } from "../session/messages.ts";
