import * as z from "zod";
import { fence, markdownContent } from "../protocol/markdown.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { CommandPlan } from "../shell/command-plan.ts";
import { explain } from "../shell/sandbox/explain.ts";
import { awaitStartUp, describeState, type Terminal, takeOutput, watchToEnd } from "../shell/terminals.ts";
import { noteWorkspace } from "../workspace/search-path.ts";
import { askForGaps, protectGaps } from "./command-gaps.ts";
import { decideHosts } from "./command-hosts.ts";
import type { ShellToolOptions } from "./shell-tools.ts";
import { defineTool, type RunContext, type Tool, type ToolOutput } from "./tool.ts";

const MAX_TIMEOUT_SECONDS = 2_000_000;

const schema = z.object({
  command: z.string(),
  workingDirectory: z.string().optional(),
  timeoutSeconds: z.number().optional(),
  background: z.boolean().optional(),
  network: z.boolean().optional().describe("Only if a result says so"),
  unsandboxed: z.boolean().optional().describe("Only if the sandbox blocked it"),
  allowWrite: z.array(z.string()).optional().describe("Only paths that a result called read-only"),
  justification: z.string().optional().describe("Why it needs network or unsandboxed"),
});

export function createShellCommand(options: ShellToolOptions): Tool {
  const { shell, paths, journal, configuration } = options;
  return defineTool({
    name: "shell_command",
    description:
      `Run a ${process.platform === "win32" ? "PowerShell" : "bash"} command in a fresh shell, without stdin. ` +
      "The sandbox allows writes only in the workspace. Installs work: the user is asked about each new host. " +
      "Child processes end with the command, so a server needs `background`; later commands reach it.",
    tag: "bash",
    kind: "execute",
    schema,
    async prepare(input, context) {
      const engine = await shell.load();
      const planned = await engine.plan({ ...input, line: input.command }, context.limits, context.signal);
      const plan = await askForGaps(planned, input.allowWrite ?? [], options, context.signal);
      if (plan.background) shell.terminals.checkRoom();
      // Models send 0 for "not set".
      const asked =
        input.timeoutSeconds && input.timeoutSeconds > 0
          ? Math.min(input.timeoutSeconds, MAX_TIMEOUT_SECONDS)
          : undefined;
      const usual = configuration().settings.Application.Tools.defaultTimeoutSeconds;
      const timeoutSeconds = asked ?? (plan.background ? undefined : usual);
      const previews =
        plan.canWrite && !plan.background && !plan.writable && !plan.needsRoot && (await engine.canPreview());

      return {
        title: makeVisible(shorten(plan.line)),
        effects: [{ kind: "command", plan }],
        preview: [markdownContent(describePlan(plan, paths.display(plan.cwd), input.justification))],
        rehearse: previews
          ? async (signal) => {
              const { showPreview } = await import("./shell-preview.ts");
              return showPreview(await engine.preview(plan, { signal, timeoutSeconds }), paths);
            }
          : undefined,
        async settle() {
          if (!plan.needsRoot) return;
          paths.addRoot(plan.needsRoot.path);
          noteWorkspace(paths.roots);
        },
        async run(run) {
          const terminal = await engine.start(await protectGaps(plan, options), {
            signal: run.signal,
            timeoutSeconds,
            decideHost: decideHosts(plan, run),
          });
          if (plan.background && plan.canWrite) await journal.watchJob(terminal.ended);
          await follow(terminal, run);
          return report(terminal, timeoutSeconds);
        },
      };
    },
  });
}

async function follow(terminal: Terminal, run: RunContext): Promise<void> {
  if (!terminal.plan.background) return watchToEnd(terminal, (tail) => run.showOutput(tail), run.signal);
  await awaitStartUp(terminal, run.signal);
  if (run.signal.aborted) await terminal.stop();
}

async function report(terminal: Terminal, timeoutSeconds: number | undefined): Promise<ToolOutput> {
  const { outcome, id } = terminal;
  const output = takeOutput(terminal);
  const failed = outcome !== undefined && (outcome.exitCode !== 0 || outcome.stopped !== undefined);
  const state = !outcome
    ? `Running in the background as terminal ${id}.`
    : outcome.stopped === "timeout"
      ? `Timed out after ${timeoutSeconds} s. Raise \`timeoutSeconds\`, or use \`background\` for a server or watcher.`
      : describeState(terminal);
  const notes = [state, ...(outcome?.notes ?? []), ...(await explain(terminal, output, failed))];
  const content = [output, ...notes.map((note) => `[${note}]`)].filter(Boolean).join("\n");
  return { content, failed, exitCode: outcome?.exitCode, display: [markdownContent(fence(content))] };
}

function shorten(line: string): string {
  const [first = "", ...rest] = line.trim().split("\n");
  return rest.length === 0 ? first : `${first} … and ${rest.length} more line${rest.length > 1 ? "s" : ""}`;
}

/** The command as the user approves it. */
function describePlan(plan: CommandPlan, folder: string, justification?: string): string {
  const facts = [
    folder !== "." && `in ${folder}`,
    plan.background && "in the background",
    plan.unsandboxed ? "outside the sandbox" : plan.network && "with network",
  ].filter(Boolean);
  const notes = [
    facts.length > 0 && `Runs ${facts.join(", ")}.`,
    justification && `Reason given: ${justification}`,
  ];
  const text = notes.filter(Boolean).join("\n");
  return [fence(makeVisible(plan.line), "sh"), text && fence(makeVisible(text))].filter(Boolean).join("\n");
}
