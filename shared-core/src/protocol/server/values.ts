// The executor's types as schemas. Neither end of the wire trusts the other, so both check what arrives.
import type { ContentBlock, ToolCallContent } from "@agentclientprotocol/sdk";
import * as z from "zod";
import type * as Body from "../body.ts";
import { HANDOVER_LIMITS, MODES } from "../body.ts";
import type * as Changes from "../changes.ts";
import type * as Executor from "../executor.ts";
import type * as Frontend from "../frontend.ts";

/** Safe as a file name. */
export const id = z.string().regex(/^[\w-]{1,64}$/);

const strings = z.array(z.string());
const text = z.object({ type: z.literal("text"), text: z.string() });
const image = z.object({ type: z.literal("image"), mimeType: z.string(), data: z.string() });
const mimeType = z.string().nullish();

const part = z.discriminatedUnion("type", [text, image]) satisfies z.ZodType<Executor.Part>;

export const contentBlock: z.ZodType<ContentBlock> = z.discriminatedUnion("type", [
  text,
  image.extend({ uri: z.string().nullish() }),
  z.object({ type: z.literal("audio"), mimeType: z.string(), data: z.string() }),
  z.object({ type: z.literal("resource_link"), uri: z.string(), name: z.string(), mimeType }),
  z.object({
    type: z.literal("resource"),
    resource: z.union([
      z.object({ uri: z.string(), text: z.string(), mimeType }),
      z.object({ uri: z.string(), blob: z.string(), mimeType }),
    ]),
  }),
]);

const callContent: z.ZodType<ToolCallContent> = z.discriminatedUnion("type", [
  z.object({ type: z.literal("content"), content: contentBlock }),
  z.object({ type: z.literal("terminal"), terminalId: z.string() }),
  z.object({
    type: z.literal("diff"),
    path: z.string(),
    oldText: z.string().nullish(),
    newText: z.string(),
    _meta: z.record(z.string(), z.unknown()).nullish(),
  }),
]);

export const callView = z.object({
  title: z.string(),
  kind: z.enum([
    "read",
    "edit",
    "delete",
    "move",
    "search",
    "execute",
    "think",
    "fetch",
    "switch_mode",
    "other",
  ]),
  locations: z.array(z.object({ path: z.string(), line: z.number().nullish() })).optional(),
  content: z.array(callContent).optional(),
}) satisfies z.ZodType<Executor.CallView>;

const modes = {
  editMode: z.enum(["readOnly", "allowEdits"]),
  shellMode: z.enum(["safeInspectionOnly", "default"]),
  tools: strings.optional(),
};

export const limits: z.ZodType<Executor.AgentLimits> = z.object({
  profile: z.string(),
  ...modes,
  paths: strings.optional(),
  get parent() {
    return limits.optional();
  },
});

const profile = z.object({
  name: z.string(),
  description: z.string(),
  mode: z.enum(["primary", "subagent", "command"]),
  prompt: z.string(),
  ...modes,
  toolOutput: z.enum(["compact", "full"]).optional(),
  model: z.string().optional(),
}) satisfies z.ZodType<Executor.Profile>;

const instructions = z.array(z.object({ source: z.string(), text: z.string() }));

export const additions = z.object({
  profiles: z.array(profile),
  commands: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      hint: z.string().optional(),
      args: strings,
      template: z.string(),
    }),
  ),
  problems: strings,
}) satisfies z.ZodType<Executor.Additions>;

export const description = z.object({
  root: z.string(),
  environment: z.string(),
  systemPrompt: z.object({ text: z.string(), replaces: z.boolean() }).optional(),
  instructions,
  profiles: z.array(profile),
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      parameters: z.record(z.string(), z.unknown()),
      tag: z.enum(["read", "edit", "bash", "agent", "memory", "webfetch", "mcp", "custom"]).optional(),
    }),
  ),
  delegationTimeoutSeconds: z.number().min(0),
}) satisfies z.ZodType<Executor.Description>;

export const callRequest = z.object({
  turnId: id,
  callId: z.string(),
  name: z.string(),
  arguments: z.unknown(),
  agentId: z.string(),
  limits,
  maxTokens: z.number().optional(),
}) satisfies z.ZodType<Executor.CallRequest>;

export const callProgress = z.discriminatedUnion("type", [
  z.object({ type: z.literal("prepared"), view: callView }),
  z.object({ type: z.literal("started") }),
  z.object({ type: z.literal("output"), text: z.string() }),
]) satisfies z.ZodType<Executor.CallProgress>;

export const callResult = z.object({
  status: z.enum(["done", "failed", "denied", "not_started", "interrupted", "unknown"]),
  content: z.array(part),
  view: callView.optional(),
  endsTurn: z.boolean().optional(),
  instructions: instructions.optional(),
}) satisfies z.ZodType<Executor.CallResult>;

export const turnStart = z.object({
  prompt: z.array(contentBlock),
  content: z.array(part),
  instructions: instructions.optional(),
}) satisfies z.ZodType<Executor.TurnStart>;

const file = z.object({ name: z.string(), text: z.string() }).optional();

export const commandRequest = z.object({
  name: z.string(),
  argument: z.string(),
  file,
}) satisfies z.ZodType<Executor.CommandRequest>;

export const commandResult = z.object({
  message: z.string(),
  failed: z.boolean().optional(),
  modelNote: z.string().optional(),
  prompt: z.string().optional(),
  file,
}) satisfies z.ZodType<Executor.CommandResult>;

export const revertOutcome = z.object({
  message: z.string(),
  conflicts: strings,
  modelNote: z.string().optional(),
}) satisfies z.ZodType<Executor.RevertOutcome>;

export const commitPlan = z.discriminatedUnion("type", [
  z.object({ type: z.literal("nothing") }),
  z.object({ type: z.literal("skip"), reason: z.string() }),
  z.object({ type: z.literal("ready"), diff: z.string() }),
]) satisfies z.ZodType<Executor.CommitPlan>;

const reviewState = z.enum(["pending", "kept", "reverted"]);

export const turnChanges = z.object({
  turnId: z.string(),
  undone: z.boolean(),
  files: z.array(
    z.object({
      path: z.string(),
      status: z.enum(["added", "modified", "deleted"]),
      added: z.number(),
      removed: z.number(),
      binary: z.boolean(),
      source: z.enum(["edit", "command"]),
      state: reviewState,
    }),
  ),
}) satisfies z.ZodType<Changes.TurnChanges>;

export const fileChangeDetail = z.object({
  oldText: z.string().optional(),
  newText: z.string().optional(),
  hunks: z.array(
    z.object({
      id: z.string(),
      oldStart: z.number(),
      newStart: z.number(),
      lines: strings,
      state: reviewState,
      currentLine: z.number().optional(),
    }),
  ),
}) satisfies z.ZodType<Changes.FileChangeDetail>;

export const changeDecision = z.object({
  turnId: id,
  path: z.string().optional(),
  hunkId: z.string().optional(),
  decision: z.enum(["keep", "revert"]),
}) satisfies z.ZodType<Changes.ChangeDecision>;

const commit = z.string().regex(/^[0-9a-f]{40,64}$/);

export const whereabouts = z.object({
  root: z.string(),
  commit: commit.optional(),
  branch: z.string().optional(),
  dirtyFiles: z.number(),
  repository: z.string().optional(),
}) satisfies z.ZodType<Body.Whereabouts>;

export const handover = z.object({
  base: commit.optional(),
  patch: z.string(),
  history: z
    .array(
      z.object({
        name: z.string(),
        stamps: z.array(id).min(1).max(HANDOVER_LIMITS.stamps),
        blob: z.object({ mode: z.enum(MODES), id: commit }).optional(),
      }),
    )
    .optional(),
  leftOut: strings,
}) satisfies z.ZodType<Body.Handover>;

export const adoption = z.object({
  status: z.enum(["applied", "declined", "failed"]),
  message: z.string(),
}) satisfies z.ZodType<Body.Adoption>;

export const notice = z.object({
  severity: z.enum(["info", "warning", "error"]),
  title: z.string(),
  description: z.string().optional(),
}) satisfies z.ZodType<Frontend.Notice>;

export const approvalRequest = z.object({
  callId: z.string(),
  view: callView,
  reason: z.string(),
  always: z.string().optional(),
  canPreview: z.boolean(),
}) satisfies z.ZodType<Frontend.ApprovalRequest>;

export const approval = z.union([
  z.object({ answer: z.enum(["once", "always", "preview", "cancelled"]) }),
  z.object({ answer: z.literal("reject"), reason: z.string().optional() }),
]) satisfies z.ZodType<Frontend.Approval>;

export const question = z.object({
  message: z.string(),
  options: z
    .array(z.object({ value: z.string(), label: z.string(), description: z.string().optional() }))
    .optional(),
  multiple: z.boolean().optional(),
  allowOther: z.boolean().optional(),
  default: z.string().optional(),
  secret: z.boolean().optional(),
}) satisfies z.ZodType<Frontend.Question>;
