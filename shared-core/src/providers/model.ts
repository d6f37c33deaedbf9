import type { ReasoningEffort } from "../config/settings-schema.ts";
import type { ToolSchema } from "../protocol/executor.ts";
import type { Reply } from "../session/entries.ts";
import type { Message } from "../session/messages.ts";
import type { Facts } from "./models/facts.ts";

export interface ModelRequest {
  system: string;
  tools: ToolSchema[];
  messages: Message[];
}

export interface Delta {
  type: "text" | "thought";
  text: string;
}

export type Pricing = NonNullable<Facts["pricing"]>;

/** A model at a provider, ready to be called. */
export interface Model {
  provider: string;
  id: string;
  /** In tokens, as the model is loaded. It can change after a request, which may be what loads the model. */
  readonly contextWindow: number;
  windowSource?: "setting" | "known" | "guess";
  /** The nearest to the chosen effort that the model takes. */
  effort?: ReasoningEffort;
  /** Absent where it is unknown, and where tokens are not what is paid for. */
  readonly pricing?: Pricing;
  /** It was trained to edit with `apply_patch`. */
  prefersPatches: boolean;
  /** Its server says that it was not made to call tools, yet takes requests that have them. */
  ignoresTools?: boolean;
  /** One attempt. It rejects with a `ProviderError`, or with the signal's reason. */
  generate(request: ModelRequest, onDelta: (delta: Delta) => void, signal: AbortSignal): Promise<Reply>;
}
