import type { Frontend } from "@stemcode/core/protocol/frontend";

/** The user of an executor that the server runs for its own ends. */
export const NOBODY: Frontend = {
  attended: false,
  approve: async () => ({ answer: "cancelled" }),
  ask: async () => undefined,
  notify() {},
};
