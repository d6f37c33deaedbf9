import type { Handover } from "@stemcode/core/protocol/body";
import type { Petition } from "./consent.ts";

/** The question before this machine's uncommitted changes leave it. */
export function describeHandover({ patch, leftOut }: Handover): Petition {
  const files = Array.from(
    Buffer.from(patch, "base64")
      .toString()
      .matchAll(/^diff --git "?a\/.* "?b\/(.*?)"?$/gm),
    ([, name]) => name,
  );
  return {
    title: "Send this folder's uncommitted changes to the server",
    kind: "read",
    text: [...files, ...leftOut].join("\n"),
    reason: "The session is moving elsewhere, and can take them along. They also stay here.",
  };
}
