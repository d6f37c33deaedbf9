// Puts the hosts that a running command connects to before the policy, and so before the user.
import { AsyncResource } from "node:async_hooks";
import { createQueue } from "../base/queue.ts";
import { makeVisible } from "../base/visible-text.ts";
import { fence, markdownContent } from "../protocol/markdown.ts";
import type { CommandPlan } from "../shell/command-plan.ts";
import type { DecideForCommand } from "../shell/network/session-network.ts";
import type { Effect, RunContext } from "./tool.ts";

export function decideHosts(plan: CommandPlan, run: Pick<RunContext, "authorize">): DecideForCommand {
  const programs = plan.parts.filter(({ role }) => role === "command" || role === "wrapped");
  const oneAtATime = createQueue();
  /** The user's answer about the registries, which holds for all of them while this command runs. */
  const answers = new Map<string, Promise<void>>();
  const preview = [markdownContent(fence(makeVisible(plan.line), "sh"))];

  const decide: DecideForCommand = async (host, { isPrivate, resolvedFrom, registries }, signal) => {
    const authorize = (how: { onlyIfAllowed?: boolean; isAnswered?: boolean }) => {
      const command = { programs, registries, resolvedFrom, isAnswered: how.isAnswered };
      const effect: Effect = { kind: "network", host, isPrivate, command };
      const { onlyIfAllowed } = how;
      return run.authorize(effect, { title: `Connect to ${host}`, preview, onlyIfAllowed, signal });
    };
    if (!registries) return authorize({});
    // A rule that allows one registry says nothing of the others, so only the user's answer is shared.
    if (
      await authorize({ onlyIfAllowed: true }).then(
        () => true,
        () => false,
      )
    )
      return;
    return oneAtATime(async () => {
      const answer = answers.get(String(registries));
      if (answer) return answer.then(() => authorize({ isAnswered: true }));
      const asking = authorize({});
      answers.set(String(registries), asking);
      return asking;
    });
  };
  // Connections arrive outside the call, whose context an attached laptop needs to record the answer.
  return AsyncResource.bind(decide);
}
