import { suggestNearest } from "../../base/nearest.ts";
import type { Configuration } from "../../config/settings-schema.ts";
import { StemError } from "../../base/errors.ts";
import { describeRule } from "./findings.ts";

export const TAGS = ["read", "edit", "bash", "agent", "memory", "webfetch", "mcp", "custom", "network"];
/** What a rule can name besides the tags and the tools that every session has. */
const OTHERS =
  "agent_delegate agent_orchestrate skill_load repo_memory lesson_memory memory_write mcp_search mcp_call".split(
    " ",
  );

/** The error message for a name that is no tool or tag. Undefined for a known one. */
export function explainUnknownTool(name: string, tools: readonly { name: string }[]): string | undefined {
  const known = [...TAGS, ...OTHERS, ...tools.map((tool) => tool.name)];
  // A server's tools are not known until it has connected.
  if (/^(mcp|custom)__|\*/i.test(name) || known.includes(name.toLowerCase())) return undefined;
  return `There is no tool or tag "${name}".${suggestNearest(name, known)}`;
}

/** Throws at a deny that would stop nothing. Gives a warning for each other rule that names an unknown tool. */
export function checkRules({ layers }: Configuration, tools: readonly { name: string }[]): string[] {
  return layers.flatMap(({ source, settings }) =>
    settings.Application.Permissions.rules.flatMap((rule) => {
      const [fault] = rule.tools.flatMap((name) => explainUnknownTool(name, tools) ?? []);
      if (!fault) return [];
      const message = `${source}: the rule "${describeRule(rule)}" is wrong. ${fault} The tags are ${TAGS.join(", ")}.`;
      if (rule.mode === "Deny") throw new StemError("invalid_settings", message);
      return [message];
    }),
  );
}
