import type { ContentBlock } from "@agentclientprotocol/sdk";
import { type ButtonMeta, withMeta } from "../protocol/meta.ts";

/** A message that has not been sent yet. */
export interface Draft {
  text: string;
  attachments: ContentBlock[];
  /** The profile to switch to first. */
  mode?: string;
  /** The words of the button that sends this command. */
  label?: string;
}

export const EMPTY_DRAFT: Draft = { text: "", attachments: [] };

export function isEmpty({ text, attachments }: Draft): boolean {
  return !text.trim() && attachments.length === 0;
}

/** Both drafts as one, so that putting a message back into the composer overwrites nothing. */
export function joinDrafts(first: Draft, second: Draft): Draft {
  const attachments = [...first.attachments, ...second.attachments];
  return {
    text: [first.text, second.text].filter((text) => text.trim()).join("\n\n"),
    attachments: [...new Map(attachments.map((block) => [JSON.stringify(block), block])).values()],
    mode: first.mode ?? second.mode,
  };
}

export function toPrompt({ text, attachments, label }: Draft): ContentBlock[] {
  return text.trim()
    ? [{ type: "text", text: text.trim(), ...(label && withMeta<ButtonMeta>({ label })) }, ...attachments]
    : attachments;
}

export function fromPrompt(prompt: ContentBlock[]): Draft {
  return {
    text: prompt.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"),
    attachments: prompt.filter((block) => block.type !== "text"),
  };
}

/** For a turn or a steer. `randomUUID` is missing on pages served over plain HTTP. */
export function newMessageId(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).reduce((id, n) => id + n.toString(36), "");
}
