import type { HookRule } from "../../config/extension-settings.ts";
import { refuseChangedScript } from "../../config/named-scripts.ts";
import { messageOf } from "../../base/errors.ts";
import { childEnv } from "../../system/child-env.ts";
import { invokeShell } from "../../shell/invocation.ts";
import { locateProgram, runProgram } from "../../shell/run-program.ts";
import type { WorkspaceContext } from "../context.ts";
import type { Services } from "../services.ts";
import { type Occurrence, wants } from "./events.ts";

type Context = WorkspaceContext & Pick<Services, "record">;

/** Linux refuses to start a program with a longer variable. The whole command is on stdin. */
const VARIABLE_CHARACTERS = 30_000;

/** What a hook is told besides the event and its subject. */
export interface HookDetails {
  turnId: string;
  toolName?: string;
  shellExitCode?: number;
  [other: string]: unknown;
}

async function runHook(
  context: Context,
  rule: HookRule,
  { event, paths, command }: Occurrence,
  details: HookDetails,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { root, roots } = context.paths;
  const { sessionId } = context;
  const settings = context.configuration().settings.Application.Hooks;
  const [path] = paths;
  const facts = {
    version: 1,
    event,
    sessionId,
    workspacePath: root,
    path,
    paths,
    shellCommand: command?.line,
    ...details,
  };
  const env = {
    ...childEnv(context.env),
    STEMCODE_HOOK_EVENT: event,
    STEMCODE_SESSION_ID: sessionId,
    STEMCODE_WORKSPACE_PATH: root,
    STEMCODE_TOOL_NAME: details.toolName,
    STEMCODE_PATH: path,
    STEMCODE_SHELL_COMMAND: command?.line.slice(0, VARIABLE_CHARACTERS),
    STEMCODE_SHELL_EXIT_CODE: details.shellExitCode?.toString(),
  };
  const subject = `The ${event} hook ${JSON.stringify(rule.name ?? rule.command)}`;
  try {
    refuseChangedScript(root, context.configuration(), rule);
    const [program, ...args] = rule.args
      ? [locateProgram(rule.command, root), ...rule.args]
      : invokeShell(rule.command, context.env, roots);
    const { stdout, stderr, failure } = await runProgram({
      program,
      args,
      cwd: root,
      env,
      input: `${JSON.stringify(facts)}\n`,
      timeoutSeconds: rule.timeoutSeconds ?? settings.defaultTimeoutSeconds,
      outputLimit: settings.maxOutputCharacters,
      signal,
    });
    return failure && [`${subject} ${failure}.`, stdout.trim(), stderr.trim()].filter(Boolean).join("\n");
  } catch (error) {
    signal.throwIfAborted();
    return `${subject} failed. ${messageOf(error)}`;
  }
}

/** Runs the hooks that want these events, in order, and gives the failures. A `before_` hook's is the last. */
export async function runHooks(
  context: Context,
  occurrences: Occurrence[],
  details: HookDetails,
  signal: AbortSignal,
): Promise<string[]> {
  const { rules } = context.configuration().settings.Application.Hooks;
  const due = occurrences.flatMap((occurrence) =>
    rules.filter((rule) => wants(rule, occurrence, context.paths)).map((rule) => ({ rule, occurrence })),
  );

  async function runAll(): Promise<string[]> {
    const failures: string[] = [];
    for (const { rule, occurrence } of due) {
      const failure = await runHook(context, rule, occurrence, details, signal);
      if (failure === undefined) continue;
      // The hook may have just written a secret file, and printed it.
      await context.redactor.lookEverywhere();
      await context.redactor.prepareFor(failure);
      failures.push(context.redactor.redact(failure));
      if (occurrence.event.startsWith("before_")) break;
    }
    return failures;
  }

  // What an `after_` hook changes, as a formatter does, belongs to the turn.
  const canWrite = due.some(({ occurrence }) => occurrence.event.startsWith("after_"));
  return context.record(details.turnId, [{ kind: "program", canWrite }], runAll);
}
