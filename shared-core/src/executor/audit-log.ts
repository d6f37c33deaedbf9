import { existsSync } from "node:fs";
import { appendFile, mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { locateOwnFile } from "../workspace/project-file.ts";
import type { Services } from "./services.ts";
import type { EndedCall } from "./watched-call.ts";

/** Adds a line for the call to `.stemcode/logs/tool-audit.jsonl`. */
export async function auditCall(
  services: Pick<Services, "paths" | "sessionId" | "redactor" | "configuration" | "exclusively">,
  call: EndedCall,
): Promise<void> {
  const { paths, redactor, sessionId } = services;
  const { redactSecrets, maxArgumentsChars, maxResultChars } = services.configuration().settings.toolAudit;
  const { request, status, exitCode, beganAt } = call;
  const hide = (text: string) => redactor.hide(text, redactSecrets);
  const cut = (text: string, limit: number) => (text.length > limit ? `${text.slice(0, limit)}…` : text);
  // String by string, since JSON's escapes would hide a secret from the redactor.
  const written = JSON.stringify(request.arguments, (_key, value: unknown) =>
    typeof value === "string" ? hide(value) : value,
  );
  const entry = {
    version: 1,
    at: new Date(beganAt).toISOString(),
    sessionId,
    turnId: request.turnId,
    callId: request.callId,
    profile: request.limits.profile,
    agentId: request.agentId,
    tool: request.name,
    status,
    exitCode,
    elapsedMilliseconds: Date.now() - beganAt,
    arguments: cut(written, maxArgumentsChars),
    result: cut(hide(call.text), maxResultChars),
  };
  // Under the lock, so that a parallel command's scan does not take the line for its own change.
  await services.exclusively(async () => {
    const path = locateOwnFile(paths, "logs/tool-audit.jsonl");
    const ignoreFile = locateOwnFile(paths, "logs/.gitignore");
    await mkdir(dirname(path), { recursive: true });
    if (!existsSync(ignoreFile)) await writeFile(ignoreFile, "*\n");
    await appendFile(path, `${JSON.stringify(entry)}\n`, { mode: 0o600 });
  });
}
