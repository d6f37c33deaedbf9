import { setTitle } from "../../agent/title.ts";
import { StemError } from "../../base/errors.ts";
import { codeSpan } from "../../protocol/markdown.ts";
import type { AgentCommandResult, SessionControl } from "../command.ts";

export async function renameSession(title: string, control: SessionControl): Promise<AgentCommandResult> {
  if (!title.trim()) throw new StemError("usage", "Give the new title, as in `/rename Fix the login`.");
  return { message: `Renamed to ${codeSpan(await setTitle(control.session, control.redact(title)))}.` };
}
