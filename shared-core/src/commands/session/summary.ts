import { DEFAULT_PROFILE } from "../../agent/profiles.ts";
import { codeSpan } from "../../protocol/markdown.ts";
import { formatUsd } from "../../session/usage.ts";
import type { AgentCommandResult, SessionControl } from "../command.ts";

export function summarize(control: SessionControl): AgentCommandResult {
  const { conversation } = control.session;
  const { id, header, title, choices } = conversation;
  const provider = control.provider();
  const replies = conversation.all("assistant");
  const figure = (count: number) => count.toLocaleString("en");
  const { inputTokens, cachedInputTokens, outputTokens, costUsd } = conversation.usage;
  const rows = {
    Title: title,
    Id: `\`${id}\``,
    "Copied from": header.forkedFrom && `\`${header.forkedFrom}\``,
    Folder: codeSpan(control.root),
    Started: new Date(header.createdAt).toLocaleString(),
    Model: provider.model && `${provider.model} (${provider.id})`,
    Profile: choices.profile ?? DEFAULT_PROFILE,
    Turns: figure(conversation.all("user").length),
    "Tool calls": figure(replies.reduce((sum, { calls }) => sum + calls.length, 0)),
    Tokens: `${figure(inputTokens)} in (${figure(cachedInputTokens)} cached), ${figure(outputTokens)} out`,
    Cost: costUsd !== undefined && formatUsd(costUsd),
    Resume: `\`${control.host.launcher} --session ${id}\``,
  };
  const lines = Object.entries(rows).flatMap(([name, value]) => (value ? `- **${name}**: ${value}` : []));
  return { message: lines.join("\n") };
}
