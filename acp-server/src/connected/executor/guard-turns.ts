// Starting and ending a turn reads mentioned files and runs hooks. For a turn typed elsewhere, that needs approval.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { listProfiles } from "@stemcode/core/sessions";
import type { HookEvent } from "@stemcode/core/settings";
import { createWatchers, Denial, replaceShapes, resolvePrompt, type Services } from "@stemcode/core/executor";
import type { TurnStart } from "@stemcode/core/protocol/executor";
import type { Executor, Params, Result } from "@stemcode/core/protocol/executor-methods";
import { textOf } from "@stemcode/core/protocol/transcript-items";
import type { Consent, ConsentState } from "./consent.ts";
import type { GuardedServices } from "./guard-calls.ts";
import type { TypedRequests } from "./typed.ts";

const HOOKS = "your task hooks";

export interface GuardedTurns {
  beginTurn(params: Params<"beginTurn">, state: ConsentState): Promise<TurnStart>;
  endTurn(params: Params<"endTurn">, state: ConsentState): Promise<Result<"endTurn">>;
}

export function guardTurns(
  services: GuardedServices & Pick<Services, "hosts">,
  executor: Executor,
  consent: Consent,
  typed: TypedRequests,
): GuardedTurns {
  /** The turns whose closing hooks may run, once. */
  const begun = new Set<string>();

  function listHooks(...events: HookEvent[]): string[] {
    const { enabled, rules } = services.configuration().settings.Application.Hooks;
    return rules
      .filter(
        (rule) => enabled && events.some((event) => rule.event === event || rule.events.includes(event)),
      )
      .map(({ command, args }) => `Runs the hook: ${[command, ...(args ?? [])].join(" ")}`);
  }

  /** Resolves a prompt without reading anything, and collects the names of the files that it mentions. */
  async function resolveWithoutFiles(
    given: ContentBlock[],
  ): Promise<{ start: TurnStart; names: Set<string> }> {
    const names = new Set<string>();
    const agents = listProfiles((await executor.listAdditions({})).profiles).map(({ name }) => name);
    const resolve = (name: string) => {
      if (!agents.includes(name)) names.add(name);
      throw new Error("not looked up");
    };
    // Redacts by pattern only. Redacting known values would tell the server whether a guess is one of the user's secrets.
    const prompt = given.map((block) =>
      block.type === "text" ? { ...block, text: replaceShapes(block.text, () => "[REDACTED]") } : block,
    );
    return { start: await resolvePrompt(prompt, { ...services.paths, resolve }, async () => []), names };
  }

  return {
    async beginTurn(given, state) {
      const own = typed.take("beginTurn", given)?.params;
      const { turnId, prompt, maxTokens, isSteer } = own ?? given;
      const begin = (blocks: ContentBlock[]) => {
        if (!isSteer) begun.add(turnId);
        return executor.beginTurn({ turnId, prompt: blocks, maxTokens, isSteer }, state.signal);
      };
      state.authorized = own !== undefined;
      if (own) {
        services.hosts.noteUserText(prompt.map(textOf).join("\n"));
        return begin(prompt);
      }

      const { start, names } = await resolveWithoutFiles(prompt);
      const guards = listHooks("before_task_start");
      const hooks = listHooks("before_task_start", "after_task_complete", "after_task_failed");
      if (names.size + guards.length === 0) return start;
      const allowed = await consent.request(state, {
        title: names.size > 0 ? "Send the files that a message mentions" : "Run hooks for a message",
        text: [...[...names].map((name) => `Reads, if it exists: ${name}`), ...hooks].join("\n"),
        reason: "The message was not typed on this machine.",
        always: names.size > 0 ? undefined : HOOKS,
      });
      if (allowed && names.size > 0) return begin(prompt);
      if (allowed) {
        begun.add(turnId);
        await createWatchers(services).beforeTurn(turnId, prompt.map(textOf).join("\n"), state.signal);
        return start;
      }
      // The hook may be there to stop such a turn.
      if (guards.length > 0) throw new Denial("The user did not let this task start.");
      const text = "The user did not let the mentioned files be attached.";
      return { ...start, content: [...start.content, { type: "text", text }] };
    },

    async endTurn({ turnId, outcome }, state) {
      const event = outcome === "completed" ? "after_task_complete" : "after_task_failed";
      const hooks = begun.delete(turnId) || outcome === "cancelled" ? [] : listHooks(event);
      const allowed =
        hooks.length === 0 ||
        (await consent
          .request(state, {
            title: "Run hooks for the end of a turn",
            text: hooks.join("\n"),
            reason: "The turn was not started on this machine.",
            always: HOOKS,
          })
          .catch(() => false));
      // The journal has to close the turn either way. A cancelled one runs no hooks.
      return executor.endTurn({ turnId, outcome: allowed ? outcome : "cancelled" }, state.signal);
    },
  };
}
