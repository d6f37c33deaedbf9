// What the desktop page and its server say to each other, beyond the host contract.
import type { HostMessage, ViewMessage } from "@stemcode/core/protocol/host";

export interface Listing {
  path: string;
  parent?: string;
  folders: { name: string; path: string }[];
}

export type ServerMessage =
  | HostMessage
  /** The first message of a connection. `problem` says why the folder that was asked for is not open. */
  | { type: "window"; id: string; folder?: string; recent: string[]; isApp: boolean; problem?: string }
  /** The answer to `openWorkspace`. An `init` follows. */
  | { type: "folder"; folder: string; recent: string[] }
  | { type: "listing"; listing?: Listing; problem?: string }
  | { type: "file"; path: string; line?: number; text: string }
  | { type: "problem"; problem: string };

export type PageMessage =
  | ViewMessage
  | { type: "listFolder"; path: string }
  | { type: "forgetFolder"; path: string };
