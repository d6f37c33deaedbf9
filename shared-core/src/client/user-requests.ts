// The approvals and questions that wait for the user's answer.
import type { RequestPermissionRequest } from "@agentclientprotocol/sdk";
import type { Question } from "../protocol/frontend.ts";
import { metaOf, type PermissionMeta, type PermissionReplyMeta, withMeta } from "../protocol/meta.ts";
import { type Call, mergeCall } from "../protocol/transcript-items.ts";

interface Pending {
  /** Unique among one client's requests. */
  key: number;
  /** Absent for what the agent asks before a session is open, such as its access token. */
  sessionId?: string;
  /** Aborts once the request needs no answer: it has one, or it was withdrawn. */
  signal: AbortSignal;
  cancel(): void;
}

export interface PendingApproval extends Pending, Pick<RequestPermissionRequest, "options"> {
  type: "approval";
  call: Call;
  /** Why the call needs approval. */
  reason?: string;
  /** A rejection with a `reason` lets the turn go on, and the model reads the reason. */
  choose(optionId: string, reason?: string): void;
}

export interface PendingQuestion extends Pending, Question {
  type: "question";
  answer(answer: Answer): void;
}

/** The values of the options that were chosen, and the text that was typed. */
export interface Answer {
  chosen: string[];
  typed?: string;
}

export type UserRequest = PendingApproval | PendingQuestion;

export class UserRequests {
  /** Of every session, oldest first. */
  list: UserRequest[] = [];
  readonly #changed: (added?: UserRequest) => void;
  #nextKey = 0;

  constructor(changed: (added?: UserRequest) => void) {
    this.#changed = changed;
  }

  /** `known` is the call as the transcript has it, of which the request may repeat only a part. */
  approve(request: RequestPermissionRequest, known: Call | undefined, signal: AbortSignal): Promise<object> {
    return this.#wait<object>(signal, { outcome: { outcome: "cancelled" } }, (pending, reply) => ({
      ...pending,
      type: "approval",
      sessionId: request.sessionId,
      call: mergeCall(known, request.toolCall),
      reason: metaOf<PermissionMeta>(request)?.reason,
      options: request.options,
      choose: (optionId, reason) =>
        reply({
          outcome: { outcome: "selected", optionId },
          ...(reason && withMeta<PermissionReplyMeta>({ reason })),
        }),
    }));
  }

  /** Undefined if the user gives no answer. */
  ask(question: Question, sessionId: string | undefined, signal: AbortSignal): Promise<Answer | undefined> {
    return this.#wait<Answer | undefined>(signal, undefined, (pending, answer) => ({
      ...pending,
      ...question,
      type: "question",
      sessionId,
      answer,
    }));
  }

  #wait<Reply>(
    withdrawn: AbortSignal,
    cancelled: Reply,
    create: (pending: Pending, reply: (value: Reply) => void) => UserRequest,
  ): Promise<Reply> {
    if (withdrawn.aborted) return Promise.resolve(cancelled);
    return new Promise((resolve) => {
      const answered = new AbortController();
      const reply = (value: Reply): void => {
        this.list = this.list.filter((other) => other !== request);
        resolve(value);
        answered.abort();
        this.#changed();
      };
      const cancel = (): void => reply(cancelled);
      const request = create({ key: this.#nextKey++, signal: answered.signal, cancel }, reply);
      withdrawn.addEventListener("abort", cancel, { signal: answered.signal });
      this.list = [...this.list, request];
      this.#changed(request);
    });
  }
}
