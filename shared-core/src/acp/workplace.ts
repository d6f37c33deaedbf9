import type { AgentSession } from "../agent/session.ts";
import type { Configuration } from "../config/settings-schema.ts";
import { createLocalExecutor } from "../executor/local-executor.ts";
import type { Redactor } from "../executor/secrets/redactor.ts";
import { openServices, type WorkspaceOptions } from "../executor/services.ts";
import type { SessionFacts } from "../protocol/meta.ts";
import { findRepository } from "../workspace/git/repository.ts";
import { findBranch } from "../workspace/git/state.ts";

/** What a session gets from where it runs: this machine, or a server whose executor is elsewhere. */
export interface Workplace extends Pick<AgentSession, "executor" | "frontend" | "hasMoved" | "permissions"> {
  root(): string;
  configuration(): Configuration;
  /** What a list of sessions shows. Absent on a server. */
  readFacts?(): Promise<SessionFacts>;
  /** Reads the settings again. */
  reload(): Promise<void>;
  redactor: Pick<Redactor, "addProviderKey" | "redact" | "redactAll">;
}

export async function openLocalWorkplace(options: WorkspaceOptions): Promise<Workplace> {
  const services = await openServices({ ...options, isLocal: true });
  const executor = createLocalExecutor(services, {
    runCommand: async (...request) =>
      (await import("../commands/catalogue.ts")).runExecutorCommand(...request),
  });
  const { frontend, configuration, reload, redactor } = services;
  async function readFacts(): Promise<SessionFacts> {
    const repository = findRepository(options.root);
    return { branch: repository && (await findBranch(options.root, repository.gitDir)) };
  }
  const permissions = services.policy.answers;
  return {
    readFacts,
    executor,
    permissions,
    frontend,
    configuration,
    reload,
    redactor,
    root: () => options.root,
  };
}
