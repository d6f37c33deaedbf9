import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Excerpt } from "../../protocol/host.ts";
import { baseName, toFileUri } from "../../client/text/paths.ts";

export function attachExcerpt({ path, text, startLine, endLine }: Excerpt, mimeType?: string): ContentBlock {
  if (text == null) return { type: "resource_link", uri: toFileUri(path), name: baseName(path) };
  const range = endLine && endLine !== startLine ? `-${endLine}` : "";
  const uri = toFileUri(path) + (startLine ? `#L${startLine}${range}` : "");
  return { type: "resource", resource: { uri, text, mimeType } };
}
