import type { AgentSession } from "../agent/session.ts";
import type { Configuration } from "../config/settings-schema.ts";
import { createLocalExecutor } from "../executor/local-executor.ts";
import type { Redactor } from "../executor/secrets/redactor.ts";
import { openServices, type WorkspaceOptions } from "../executor/services.ts";
import type { Frontend } from "../protocol/frontend.ts";
import type { Conversation } from "../session/conversation.ts";

/** What a session gets from where it runs: this machine, or a server whose executor is elsewhere. */
export interface Workplace extends Pick<AgentSession, "executor" | "frontend" | "hasMoved"> {
  root(): string;
  configuration(): Configuration;
  /** Reads the settings again. */
  reload(): Promise<void>;
  redactor: Pick<Redactor, "addProviderKey" | "redact" | "redactAll">;
}

/**
 * A server's part in a session. Its users share the server's settings and keys, so no command may change or show
 * those. A prompt with the id of an unfinished turn continues that turn.
 */
export interface Hosting {
  /** With its unanswered calls left open. */
  conversation: Conversation;
  /** `frontend` reaches the ACP client. */
  openWorkplace(frontend: Frontend): Workplace;
}

export async function openLocalWorkplace(options: WorkspaceOptions): Promise<Workplace> {
  const services = await openServices(options);
  const executor = createLocalExecutor(services, {
    runCommand: async (...request) =>
      (await import("../commands/catalogue.ts")).runExecutorCommand(...request),
  });
  const { frontend, configuration, reload, redactor } = services;
  return { executor, frontend, configuration, reload, redactor, root: () => options.root };
}
