// What StemCode adds to ACP. A plain client can ignore all of it. Metadata travels under `_meta.stemcode`.
import type { SetSessionConfigOptionResponse } from "@agentclientprotocol/sdk";
import * as z from "zod";
import type { ChangeDecision, FileChangeDetail, TurnChanges } from "./changes.ts";
import type { RevertOutcome } from "./executor.ts";

const session = z.object({ sessionId: z.string() });

/** Parameters of the requests that a client can send. `acp/requests.ts` answers them. */
export const extensionParams = {
  "_stemcode/changes/list": session,
  "_stemcode/changes/read": session.extend({ turnId: z.string(), path: z.string() }),
  "_stemcode/changes/decide": session.extend({
    turnId: z.string(),
    path: z.string().optional(),
    hunkId: z.string().optional(),
    decision: z.enum(["keep", "revert"]),
    uncertain: z.enum(["revert", "leave"]).optional(),
    onConflict: z.enum(["overwrite", "copy", "leave"]).optional(),
  }) satisfies z.ZodType<ChangeDecision>,
  "_stemcode/mentions": session.extend({ query: z.string() }),
  "_stemcode/history": session,
  "_stemcode/model": session,
  "_stemcode/commit": session.extend({ ask: z.boolean().optional(), now: z.boolean().optional() }),
};

export type ExtensionMethod = keyof typeof extensionParams;
export type ExtensionParams<Method extends ExtensionMethod> = z.infer<(typeof extensionParams)[Method]>;

export interface ExtensionResults {
  "_stemcode/changes/list": { turns: TurnChanges[] };
  "_stemcode/changes/read": FileChangeDetail;
  "_stemcode/changes/decide": Omit<RevertOutcome, "modelNote">;
  /** Suggestions after `@`: workspace-relative files, and subagents. */
  "_stemcode/mentions": { files: string[]; agents: { name: string; description: string }[] };
  /** What the user sent in this folder's latest sessions, newest first. */
  "_stemcode/history": { prompts: string[] };
  /** The session's model, for a client that has to fit its prompt to the window. */
  "_stemcode/model": { id: string; contextWindow: number };
  /** The auto-commit of `session/close`, for a session that stays open. See `CommitRequest`; a notice has the result. */
  "_stemcode/commit": Record<string, never>;
}

/** With ACP's own requests to an open session, other than a prompt. */
export interface SessionResults extends ExtensionResults {
  "session/set_mode": Record<string, never>;
  "session/set_config_option": SetSessionConfigOptionResponse;
}

interface OptionParams {
  "session/set_mode": { modeId: string };
  "session/set_config_option": { configId: string; value: string | boolean };
}

export type SessionMethod = keyof SessionResults;
export type SessionParams<Method extends SessionMethod> = ({
  [Name in ExtensionMethod]: Omit<ExtensionParams<Name>, "sessionId">;
} & OptionParams)[Method];
