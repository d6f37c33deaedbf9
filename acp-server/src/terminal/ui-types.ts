// What starts the terminal UI, and what its commands and panels need from it.
import type { AgentLink, Chat } from "./chat.ts";
import type { Composer } from "./composer.ts";
import type { Dialogs } from "./dialogs/dialogs.ts";
import type { Layout } from "./render/call.ts";
import type { Screen } from "./screen.ts";

export interface TerminalOptions {
  /** Called once the prompt is on the screen, so that loading the agent does not delay it. */
  connect(this: void): Promise<AgentLink>;
  /** The first message. */
  prompt?: string;
}

/** What both the full UI and the plain-line one offer. */
export interface TerminalUi {
  readonly chat: Chat;
  readonly layout: Layout;
  print(rows: string[]): void;
  clear(): void;
  leave(): Promise<void> | void;
  switchSession(): Promise<void>;
  dictate(options: { setup: boolean }): Promise<void>;
}

export interface FullScreenUi extends TerminalUi {
  readonly screen: Screen;
  readonly dialogs: Dialogs;
  readonly composer: Composer;
}
