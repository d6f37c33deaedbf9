// The parts of ACP's content that cross between a server and an executor.
import type { ContentBlock, ToolCallContent } from "@agentclientprotocol/sdk";
import * as z from "zod";

/** Safe as a file name. */
export const id = z.string().regex(/^[\w-]{1,64}$/);

const text = z.object({ type: z.literal("text"), text: z.string() });
const image = z.object({ type: z.literal("image"), mimeType: z.string(), data: z.string() });
const mimeType = z.string().nullish();

export const part = z.discriminatedUnion("type", [text, image]);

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

export const callContent: z.ZodType<ToolCallContent> = z.discriminatedUnion("type", [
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
