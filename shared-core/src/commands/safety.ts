import { type PermissionRule, settingsSchema } from "../config/settings-schema.ts";
import { describeRule, namesTool, SHORTCUTS } from "../executor/policy/findings.ts";
import { explainUnknownTool, TAGS } from "../executor/policy/tool-names.ts";
import type { Services } from "../executor/services.ts";
import { StemError } from "../base/errors.ts";
import type { CommandResult } from "../protocol/executor.ts";
import { fence } from "../protocol/markdown.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { Command } from "./command.ts";
import { splitWord, unquote } from "../protocol/parse-command.ts";

type Context = Pick<Services, "configuration" | "policy" | "tools" | "shell">;

/** Columns in a code block, since patterns are full of Markdown's own characters. */
function tabulate(rows: [string, string][]): string {
  const width = Math.min(48, Math.max(...rows.map(([left]) => left.length)));
  return fence(
    makeVisible(rows.map(([left, right]) => `${left.padEnd(width)}  ${right}`.trimEnd()).join("\n")),
  );
}

function showPermissions(argument: string, { configuration, policy }: Context): CommandResult {
  if (!/^(reset|)$/i.test(argument)) throw new StemError("usage", "Use /permissions or /permissions reset.");
  if (argument) {
    policy.reset();
    return { message: 'Forgot this session\'s overrides and "always" answers.' };
  }
  const { settings, withheld } = configuration();
  const permissions = settings.Application.Permissions;
  const rows = [...SHORTCUTS, "auto_approve_all_tools" as const, "sandboxMode" as const].map(
    (key): [string, string] => [key, String(permissions[key])],
  );
  const session = [
    ...policy.listOverrides().map((rule): [string, string] => ["override", describeRule(rule)]),
    ...policy.listGrants().map((label): [string, string] => ["always", label]),
  ];
  const sections = [
    `Permissions:\n${tabulate(rows)}`,
    session.length > 0 && `In this session, until \`/permissions reset\`:\n${tabulate(session)}`,
    withheld.length > 0 && "Some of this workspace's settings have no effect until you trust it; see /trust.",
    "/rules lists every rule. /allow and /deny add one for this session.",
  ];
  return { message: sections.filter(Boolean).join("\n\n") };
}

function showRules({ configuration, policy }: Context): CommandResult {
  const { settings, layers } = configuration();
  const permissions = settings.Application.Permissions;
  type Row = [rule: string, source: string];
  const sourceOf = (holds: (layer: typeof permissions) => boolean) =>
    layers.findLast((layer) => holds(layer.settings.Application.Permissions))?.source ?? "default";

  // The last rule that matches decides, so the list runs backwards.
  const overrides = policy
    .listOverrides()
    .toReversed()
    .map((rule): Row => [describeRule(rule), "this session"]);
  const rules = permissions.rules
    .toReversed()
    .map((rule): Row => [
      describeRule(rule),
      sourceOf((layer) => layer.rules.some((other) => describeRule(other) === describeRule(rule))),
    ]);
  const commands = (list: "allow" | "deny", mode: string) =>
    permissions.shell[list].commands.map((pattern): Row => [
      `${mode} command ${pattern}`,
      sourceOf((layer) => layer.shell[list].commands.includes(pattern)),
    ]);
  const defaults = settingsSchema.parse({}).Application.Permissions;
  const shortcuts = SHORTCUTS.map((key): Row => [
    `${permissions[key]} ${key}`,
    sourceOf((layer) => layer[key] === permissions[key] && layer[key] !== defaults[key]),
  ]);
  const rows = [
    ...policy.listGrants().map((label): Row => [`Allow ${label}`, 'this session, by "always"']),
    ...overrides,
    ...rules,
    ...commands("deny", "Deny"),
    ...commands("allow", permissions.shell_safe),
    ...shortcuts,
  ];
  const denies = ([rule]: Row) => rule.startsWith("Deny");
  const ordered = [...rows.filter(denies), ...rows.filter((row) => !denies(row))];
  return {
    message: `The first rule that applies decides. Destructive commands ask whatever allows them.\n${tabulate(ordered)}`,
  };
}

function override(mode: PermissionRule["mode"], argument: string, { policy, tools }: Context): CommandResult {
  const usage = `Use /${mode.toLowerCase()} TOOL-OR-TAG [pattern], with a tool's name or one of: ${TAGS.join(", ")}.`;
  const [name, rest] = splitWord(argument);
  if (!name) throw new StemError("usage", usage);
  const pattern = unquote(rest);
  const rule = { mode, tools: [name.toLowerCase()], patterns: pattern ? [pattern] : [] };
  const fault = explainUnknownTool(name, tools());
  if (fault) throw new StemError("usage", `${fault} ${usage}`);
  policy.override(rule);
  const denies = policy.listRules().some((other) => other.mode === "Deny" && namesTool(other, rule.tools));
  const caveat = mode === "Allow" && denies ? "\nA deny still wins where one applies; see /rules." : "";
  return { message: `For this session:\n${fence(makeVisible(describeRule(rule)))}${caveat}` };
}

async function checkSandbox({ shell, configuration }: Context): Promise<CommandResult> {
  const engine = await shell.load();
  const support = await engine.checkSandbox(true);
  const mode = configuration().settings.Application.Permissions.sandboxMode;
  if (!support.backend) {
    const meanwhile =
      mode === "danger-full-access"
        ? "commands run with all of your access"
        : "every command asks to run with all of your access";
    return {
      message: `There is no sandbox: ${makeVisible(support.reason)}.\n\n${support.cure} Then run /setup-sandbox again. Until then, ${meanwhile}.`,
      failed: true,
    };
  }
  const preview = (await engine.canPreview())
    ? "Command preview is available."
    : "Command preview is not: it needs Linux 5.11 and bubblewrap 0.11, or later.";
  const use =
    mode === "danger-full-access"
      ? "but the mode is danger-full-access, so only inspection commands use it"
      : `in ${mode} mode`;
  return {
    message: `The sandbox works (${support.backend.name}), ${use}. ${preview}`,
  };
}

export const safetyCommands: Command[] = [
  {
    name: "permissions",
    hint: "[reset]",
    family: "Safety",
    side: "executor",
    description: "Show what the agent may do, or forget this session's approvals",
    run: async (argument, services) => showPermissions(argument, services),
  },
  {
    name: "rules",
    family: "Safety",
    side: "executor",
    description: "List the permission rules in the order they apply, with their sources",
    run: async (_, services) => showRules(services),
  },
  {
    name: "allow",
    hint: "TOOL-OR-TAG [pattern]",
    family: "Safety",
    side: "executor",
    description: "Allow a tool, path or command for this session",
    run: async (argument, services) => override("Allow", argument, services),
  },
  {
    name: "deny",
    hint: "TOOL-OR-TAG [pattern]",
    family: "Safety",
    side: "executor",
    description: "Deny a tool, path or command for this session",
    run: async (argument, services) => override("Deny", argument, services),
  },
  {
    name: "setup-sandbox",
    family: "Safety",
    side: "executor",
    description: "Check the command sandbox, and say how to get one",
    run: (_, services) => checkSandbox(services),
  },
];
