// `/new` and `/resume` change which session a client shows, which is no business of the server.
import type { AvailableCommand, ContentBlock, SessionUpdate } from "@agentclientprotocol/sdk";
import { StemError } from "../base/errors.ts";
import type { Frontend } from "../protocol/frontend.ts";
import type { ServerClient } from "./server-client.ts";
import { showAll } from "./server-text.ts";

const COMMANDS: AvailableCommand[] = [
  { name: "new", description: "Leave this session, and start another" },
  { name: "resume", description: "Continue another session on the server", input: { hint: "[key]" } },
];

export function withOwnCommands(update: SessionUpdate): SessionUpdate {
  if (update.sessionUpdate !== "available_commands_update") return update;
  const others = update.availableCommands.filter(({ name }) => COMMANDS.every((own) => own.name !== name));
  return { ...update, availableCommands: [...COMMANDS, ...others] };
}

export function parseSwitch([first]: ContentBlock[]): { name: string; argument: string } | undefined {
  const match = first?.type === "text" ? /^\/(new|resume)(?:\s+([^]*))?$/i.exec(first.text.trim()) : null;
  return match?.[1] ? { name: match[1].toLowerCase(), argument: match[2] ?? "" } : undefined;
}

/** The key that `/resume` means: the one given, or that begins so, or the user's pick. Undefined if dismissed. */
export async function chooseSession(
  server: ServerClient,
  { key: current, frontend }: { key: string; frontend: Frontend },
  argument: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { sessions } = showAll(await server.call("listSessions", { signal }));
  const others = sessions.filter(({ key }) => key !== current && key.startsWith(argument));
  if (argument && others.length <= 1) return others[0]?.key ?? argument;
  if (others.length === 0) throw new StemError("usage", "This workspace has no other session.");
  const options = others.map(({ key, title, user, execution, updatedAt }) => ({
    value: key,
    label: title || "Untitled",
    description: `${user} · ${execution} · ${new Date(updatedAt).toLocaleString()}`,
  }));
  return (await frontend.ask({ message: "Resume which session?", options }, signal))?.[0];
}
