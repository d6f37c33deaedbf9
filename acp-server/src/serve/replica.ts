import type { Configuration } from "@stemcode/core/settings";
import type { Redactor } from "@stemcode/core/executor";
import type { Description } from "@stemcode/core/protocol/executor";
import type { Cloud } from "./cloud/cloud.ts";
import type { Log } from "./log.ts";
import type { Metrics } from "./metrics.ts";
import type { ServerStore } from "./store/store.ts";

/** What one replica's routes and owners work with. */
export interface Replica {
  store: ServerStore;
  cloud: Cloud;
  home: string;
  /** The server's own folder, which stands in where the agent needs one. */
  folder: string;
  env: NodeJS.ProcessEnv;
  /** Reads the operator's settings as they are now. */
  configure(this: void): Promise<Configuration>;
  redactor: Redactor;
  /** For an executor that does not describe itself. */
  describePlainly(this: void): Promise<Description>;
  log: Log;
  metrics: Metrics;
}
