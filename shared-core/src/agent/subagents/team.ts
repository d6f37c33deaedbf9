import type { ContentBlock } from "@agentclientprotocol/sdk";
import { readPrompt } from "../../system/assets.ts";
import { suggestNearest } from "../../base/nearest.ts";
import { StemError } from "../../base/errors.ts";
import type { AgentLimits, Description, Instructions, Profile } from "../../protocol/executor.ts";
import { limitsOf, listProfiles } from "../profiles.ts";
import type { Run } from "../run.ts";
import type { AgentSession } from "../session.ts";

/** What a turn's subagents start from. */
export interface Team {
  parent: Run;
  description: Description;
  openModel: AgentSession["openModel"];
}

export function listSubagents(custom: readonly Profile[]): Profile[] {
  return listProfiles(custom).filter(({ mode }) => mode === "subagent");
}

/** What `@` offers of the subagents. */
export function suggestSubagents(
  custom: readonly Profile[],
  start: string,
): Pick<Profile, "name" | "description">[] {
  return listSubagents(custom)
    .filter(({ name }) => name.startsWith(start))
    .map(({ name, description }) => ({ name, description }));
}

export function matchSubagent(custom: readonly Profile[], name: string): Profile | undefined {
  return listSubagents(custom).find((profile) => profile.name === name.toLowerCase().replace(/^@/, ""));
}

export function findSubagent(custom: readonly Profile[], name: string): Profile {
  const found = matchSubagent(custom, name);
  if (found) return found;
  const names = listSubagents(custom).map((profile) => profile.name);
  throw new StemError(
    "usage",
    `There is no subagent "${name}".${suggestNearest(name, names)} Choose from ${names.join(", ")}.`,
  );
}

/** The subagent that a prompt such as `@explore where is it?` is for. */
export function findAddressee(custom: readonly Profile[], [first]: ContentBlock[]): Profile | undefined {
  const name = first?.type === "text" && /^\s*@([^\s:,]+)[:,]?\s/.exec(first.text)?.[1];
  return name ? matchSubagent(custom, name) : undefined;
}

/** The user's own subagents, for the model. In a note and not in the tools, so that a new one keeps the cache. */
export function introduceSubagents(custom: readonly Profile[]): Instructions[] {
  const builtIn = new Set(listProfiles([]).map(({ name }) => name));
  const lines = listSubagents(custom)
    .filter(({ name }) => !builtIn.has(name))
    .map(
      ({ name, editMode, description }) =>
        `- ${name} (${editMode === "readOnly" ? "read-only" : "can edit"}): ${description}`,
    );
  return lines.length > 0
    ? [{ source: "subagents", text: ["More agents for agent_delegate:", ...lines].join("\n") }]
    : [];
}

/** A profile's prompt, and for a subagent also how to report and what it may change. */
export function writeRole({ prompt }: Profile, { parent, editMode, paths }: AgentLimits): string {
  if (!parent) return prompt;
  const bounds =
    editMode === "readOnly"
      ? "You cannot change files."
      : paths && `You may change only: ${paths.join(", ")}`;
  return [prompt, readPrompt("subagent"), bounds].filter(Boolean).join("\n\n");
}

/** A subagent's limits: its profile's, and never more than its parent's. */
export function narrowLimits(parent: AgentLimits, profile: Profile, paths?: string[]): AgentLimits {
  return {
    ...limitsOf(profile),
    ...(parent.editMode === "readOnly" && { editMode: parent.editMode }),
    ...(parent.shellMode === "safeInspectionOnly" && {
      shellMode: parent.shellMode,
      runsOnOverlay: parent.runsOnOverlay && (profile.shellMode === "default" || profile.runsOnOverlay),
    }),
    paths,
    parent,
  };
}
