import type { Configuration } from "../config/settings-schema.ts";
import type { Frontend } from "../protocol/frontend.ts";
import type { PathPolicy } from "../workspace/path-policy.ts";
import type { Redactor } from "./secrets/redactor.ts";

/** Where a session runs, with which settings, and for whom. Most code in the executor needs no more than this. */
export interface WorkspaceContext {
  paths: PathPolicy;
  frontend: Frontend;
  env: NodeJS.ProcessEnv;
  sessionId: string;
  redactor: Redactor;
  configuration: () => Configuration;
  /** Reads the settings again. If they are wrong it throws, and the old ones stay. */
  reload: () => Promise<void>;
}
