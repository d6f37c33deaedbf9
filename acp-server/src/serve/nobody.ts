import type { Frontend } from "@stemcode/core/protocol/frontend";

/** The frontend of an executor that the server runs for itself, where no user can be asked. */
export const NOBODY: Frontend = {
  attended: false,
  approve: async () => ({ answer: "cancelled" }),
  ask: async () => undefined,
  notify() {},
};
