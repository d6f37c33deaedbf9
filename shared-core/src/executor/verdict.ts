import type { AgentLimits, ToolTag } from "../protocol/executor.ts";
import type { Clearance, Effect } from "../tools/tool.ts";

/** A call as the policy sees it. */
export interface ProposedCall {
  tool: string;
  tag: ToolTag;
  effects: Effect[];
  limits: AgentLimits;
  preapproved?: boolean;
}

/** The policy's answer. A reason is a sentence for both the user and the model. */
export type Verdict =
  | { mode: "allow"; byMode?: boolean }
  | { mode: "deny"; reason: string }
  | {
      mode: "ask";
      reason: string;
      /** How to allow it in a run with nobody to ask. */
      cure: string;
      /** `--yes` does not answer it: it leaves the sandbox, writes outside the workspace or opens a secret. */
      needsPerson: boolean;
      /** Absent when the action asks every time. */
      always?: { label: string; canSave?: boolean; grant(scope?: "session" | "project"): Promise<void> };
      /** Set when the question is only about opening some files, so that a yes does not vouch for the rest. */
      clearance?: Clearance;
      /** Records whether the user took up the offer to switch to Auto. Absent when there is none to make. */
      answerOffer?(accepted: boolean): Promise<void>;
    };
