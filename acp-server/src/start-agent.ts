import { createAgent, createFileStore, type SessionStore, type StemCodeAgent } from "@stemcode/core/agent";
import { findHome } from "@stemcode/core/system/home";
import type { Arguments } from "./arguments.ts";

/** The local agent, set up by the command line and the environment. */
export function startAgent(
  args: Arguments,
  { inProcess }: { inProcess: boolean },
): StemCodeAgent & { store: SessionStore } {
  const { env } = process;
  const home = findHome(env);
  const store = createFileStore(home);
  const { profile, model, thinking, yes } = args;
  const flags = {
    profile,
    model,
    thinking,
    yes,
    sandboxMode: args["sandbox-mode"],
    permissionMode: args["permission-mode"],
  };
  return { ...createAgent({ home, env, flags, store, inProcess }), store };
}
