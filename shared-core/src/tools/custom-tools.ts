import { resolve } from "node:path";
import * as z from "zod";
import { parseJson } from "../base/fallible.ts";
import type { CustomToolSettings } from "../config/extension-settings.ts";
import type { Settings } from "../config/settings-schema.ts";
import { messageOf } from "../base/errors.ts";
import type { Frontend } from "../protocol/frontend.ts";
import { markdownContent } from "../protocol/markdown.ts";
import { childEnv } from "../system/child-env.ts";
import { locateProgram, type ProgramOutcome, runProgram } from "../shell/run-program.ts";
import { previewArguments, toObjectSchema } from "./external-call.ts";
import { claimName } from "./external-name.ts";
import type { Tool, ToolOutput } from "./tool.ts";

const OUTPUT_CHARACTERS = 1_000_000;

type ClientTools = NonNullable<Frontend["tools"]>;

export interface CustomToolOptions {
  root: string;
  env: NodeJS.ProcessEnv;
  sessionId: string;
  settings: Settings;
  clientTools: ClientTools;
  warn(this: void, problem: string): void;
  /** Throws if the program's scripts are not those that were trusted. */
  checkScripts(this: void, program: CustomToolSettings): void;
}

const reply = z.looseObject({
  status: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["success", "error", "invalid_arguments"])),
  message: z.string().nullish(),
  data: z.unknown().optional(),
  renderText: z.string().nullish(),
});

function report(name: string, { stdout, stderr, failure }: ProgramOutcome): ToolOutput {
  const parsed = parseJson(stdout.trim(), reply);
  const { status = "success", message, data, renderText, ...others } = parsed ?? {};
  // Many programs and services print a `status` of their own, beside what the model needs.
  const isReply = parsed !== undefined && Object.keys(others).length === 0;
  const said = isReply
    ? [message, data === undefined || data === null ? "" : JSON.stringify(data)]
    : [stdout];
  const lines = [
    ...(said.some(Boolean) ? said : [renderText]),
    status === "invalid_arguments" && `Call ${name} again with other arguments.`,
    failure && stderr,
    failure && `[${name} ${failure}.]`,
  ];
  const failed = failure !== undefined || status !== "success";
  const content = lines.flatMap((line) => (line && line.trim()) || []).join("\n");
  return {
    content: content || (failed ? `${name} failed and gave no reason.` : "Done, with no output."),
    failed,
    display: renderText && !failure ? [markdownContent(renderText)] : undefined,
  };
}

function createCustomTool(
  names: { toolName: string; configuredName: string },
  tool: CustomToolSettings,
  { root, env, sessionId, settings, checkScripts }: CustomToolOptions,
): Tool {
  const parameters = toObjectSchema(tool.schema);
  const cwd = resolve(root, tool.cwd ?? ".");
  return {
    name: names.toolName,
    description: tool.description ?? `Runs the project's ${names.configuredName} tool.`,
    tag: "custom",
    kind: "execute",
    schema: z.fromJSONSchema({ ...tool.schema, ...parameters }),
    parameters,
    prepare: async (input) => ({
      title: names.configuredName,
      effects: [{ kind: "program", canWrite: true }],
      preapproved: tool.approvalMode === "auto",
      preview: previewArguments(Object(input)),
      async run({ signal }) {
        checkScripts(tool);
        const session = { id: sessionId, workspacePath: root, workingDirectory: cwd };
        const outcome = await runProgram({
          program: locateProgram(tool.command, root),
          args: tool.args,
          cwd,
          env: childEnv(env),
          input: `${JSON.stringify({ ...names, arguments: input, session })}\n`,
          timeoutSeconds: tool.timeoutSeconds ?? settings.Application.Tools.defaultTimeoutSeconds,
          outputLimit: OUTPUT_CHARACTERS,
          signal,
        });
        return report(names.toolName, outcome);
      },
    }),
  };
}

/** A tool that the client runs itself, such as a function given to the SDK. */
function createClientTool(name: string, tool: ClientTools[number]): Tool {
  const parameters = toObjectSchema(tool.parameters);
  return {
    name,
    description: tool.description,
    tag: "custom",
    kind: "other",
    schema: z.fromJSONSchema({ ...tool.parameters, ...parameters }),
    parameters,
    prepare: async (input) => ({
      title: tool.name,
      effects: [{ kind: "program", canWrite: !tool.readOnly }],
      preapproved: tool.approval === "auto",
      preview: previewArguments(Object(input)),
      async run({ signal }) {
        const { content, failed } = await tool.run(input, signal);
        return { content: content || "Done, with no output.", failed };
      },
    }),
  };
}

/** The client's tools, and one for each entry of `customTools`. One whose schema cannot be used is reported and left out. */
export function createCustomTools(options: CustomToolOptions): Tool[] {
  const taken = new Set<string>();
  function declare(name: string, create: (toolName: string) => Tool): Tool[] {
    try {
      return [create(claimName(`custom__${name}`, taken))];
    } catch (error) {
      options.warn(`The tool ${name} is left out. Mend its schema: ${messageOf(error)}.`);
      return [];
    }
  }
  // The client's come first, so that a repository's settings cannot take their names.
  return [
    ...options.clientTools.flatMap((tool) => declare(tool.name, (name) => createClientTool(name, tool))),
    ...Object.entries(options.settings.customTools).flatMap(([configuredName, tool]) =>
      declare(configuredName, (toolName) => createCustomTool({ toolName, configuredName }, tool, options)),
    ),
  ];
}
