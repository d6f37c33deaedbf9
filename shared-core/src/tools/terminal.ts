import * as z from "zod";
import { StemError } from "../base/errors.ts";
import type { Shell } from "../shell/shell.ts";
import { describeState, type Terminal, takeOutput } from "../shell/terminals.ts";
import { defineTool, type Tool } from "./tool.ts";

/** A read waits this long for news, so that the model need not poll. */
const WAIT_MS = 5000;

const schema = z.object({
  action: z.enum(["list", "read", "stop"]),
  id: z.coerce.string().optional(),
  page: z.number().optional(),
});

export function createTerminalTool(shell: Shell): Tool {
  const { terminals } = shell;
  return defineTool({
    name: "terminal",
    description:
      "List or stop background commands, or read one's new output. `page` reads output that was left out.",
    tag: "bash",
    kind: "execute",
    schema,
    async prepare({ action, id, page }) {
      if (action === "list") {
        const describe = (terminal: Terminal) =>
          `${terminal.id}: ${describeState(terminal)}: ${terminal.plan.line.split("\n")[0]}`;
        const run = async () => ({
          content: terminals.list().map(describe).join("\n") || "No background terminals.",
        });
        return { title: "List terminals", effects: [], run };
      }
      const [only, ...others] = terminals.list();
      const chosen = id || (others.length === 0 ? only?.id : undefined);
      if (!chosen)
        throw new StemError("usage", `Give the \`id\` of the terminal to ${action}; \`list\` shows them.`);
      const terminal = terminals.find(chosen);
      return {
        title: `${action === "read" ? "Read" : "Stop"} terminal ${terminal.id}`,
        effects: [],
        async run({ signal }) {
          if (action === "read" && page) return { content: readPage(terminal, page) };
          if (action === "stop") await terminal.stop();
          else if (terminal.cursor === terminal.log.settled) await terminal.waitForNews(WAIT_MS, signal);
          const output = takeOutput(terminal);
          const hints = await (
            await shell.load()
          ).explain(terminal, output, Boolean(terminal.outcome?.exitCode));
          const notes = [`${describeState(terminal)}${output ? "" : ", no new output"}`, ...hints];
          return { content: [output, ...notes.map((note) => `[${note}]`)].filter(Boolean).join("\n") };
        },
      };
    },
  });
}

function readPage({ id, log }: Terminal, page: number): string {
  if (!Number.isInteger(page) || page < 1 || page > log.pages) {
    throw new StemError("usage", `Terminal ${id} has pages 1 to ${log.pages}.`);
  }
  return `${log.readPage(page).replace(/\n$/, "")}\n[page ${page} of ${log.pages}]`;
}
