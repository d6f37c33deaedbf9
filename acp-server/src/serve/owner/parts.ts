import type { Conversation } from "@stemcode/core/session/conversation";
import type { Replica } from "../replica.ts";
import type { Activity } from "./activity.ts";
import type { HeldSession } from "./held-session.ts";
import type { Mailbox } from "./mailbox.ts";

/** What the pieces of one session's owner share. */
export interface OwnerParts {
  replica: Replica;
  session: HeldSession;
  conversation: Conversation;
  mailbox: Mailbox;
  activity: Activity;
}
