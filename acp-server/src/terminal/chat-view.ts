import type {
  CreateElicitationRequest,
  CreateElicitationResponse,
  RequestPermissionRequest,
  RequestPermissionResponse,
} from "@agentclientprotocol/sdk";
import type { OpenOptions } from "../open-session.ts";

/** What a chat needs from whatever shows it. */
export interface ChatView extends Pick<OpenOptions, "offerFork"> {
  changed(): void;
  approve(request: RequestPermissionRequest, signal: AbortSignal): Promise<RequestPermissionResponse>;
  fillForm(request: CreateElicitationRequest, signal: AbortSignal): Promise<CreateElicitationResponse>;
  /** Text that goes back to the user, to edit or to send again. */
  offerDraft(text: string): void;
  /** `transcript` now holds a session as it was opened. `turnId` is the command that led there. */
  opened(turnId?: string): void;
  /** The prompt with this text has had its answer. */
  answered(text: string): void;
  /** The agent is gone. */
  disconnected(reason: unknown): void;
}
