import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { VNode } from "preact";
import { textOf } from "../../protocol/transcript-items.ts";
import { makeVisible } from "../../base/visible-text.ts";
import { baseName, parseFileLink } from "../../client/text/paths.ts";
import { IconButton } from "./controls.tsx";
import { Icon } from "./icon.tsx";
import { FileLink } from "./links.tsx";

/** The formats that models take. */
export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** A file, selection or image as a chip. */
export function Attachment({ block, onRemove }: { block: ContentBlock; onRemove?: () => void }): VNode {
  const uri =
    block.type === "resource" ? block.resource.uri : block.type === "resource_link" ? block.uri : "";
  const file = parseFileLink(uri);
  const lines = /#L([\d-]+)$/.exec(uri)?.[1];
  const name = makeVisible(file ? baseName(file.path) + (lines ? `:${lines}` : "") : textOf(block));
  const image = block.type === "image" && IMAGE_TYPES.includes(block.mimeType) ? block : undefined;
  const isHunk = block.type === "resource" && block.resource.mimeType === "text/x-diff";
  return (
    <span class={image ? "chip picture" : "chip"}>
      {image ? (
        <img alt="Attached image" src={`data:${image.mimeType};base64,${image.data}`} />
      ) : (
        <FileLink file={file}>
          <Icon name={isHunk ? "diff" : "file"} />
          <span class="summary">{name}</span>
        </FileLink>
      )}
      {onRemove && <IconButton icon="close" label={`Remove ${image ? "image" : name}`} onClick={onRemove} />}
    </span>
  );
}
