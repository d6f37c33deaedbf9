import * as z from "zod";
import type { Frontend } from "../../protocol/frontend.ts";
import { fence, markdownContent } from "../../protocol/markdown.ts";
import { makeVisible } from "../../base/visible-text.ts";
import { textPart } from "../../session/messages.ts";
import type { Steering } from "../run.ts";
import { unlessSteered } from "../steering.ts";
import { defineLoopTool, type LoopTool } from "./loop-tool.ts";

export function createAskQuestion(frontend: Frontend, steering: Steering): LoopTool {
  return defineLoopTool({
    name: "ask_question",
    description: "Ask the user for a decision that only they can make.",
    schema: z.object({
      question: z.string(),
      options: z.array(z.string()).optional(),
      multiSelect: z.boolean().optional(),
    }),
    async run({ question, options = [], multiSelect }, _callId, signal) {
      const message = makeVisible(question);
      const choices = [...new Set(options)].map((value) => ({ value, label: makeVisible(value) }));
      const answer = await unlessSteered({ steering, signal }, (open) =>
        frontend.ask(
          {
            message,
            options: choices.length > 0 ? choices : undefined,
            multiple: multiSelect,
            allowOther: true,
          },
          open,
        ),
      );
      const unanswered = steering.hasUnread()
        ? "The user sent a message instead of an answer."
        : frontend.attended
          ? "No answer came. If you need one, put the question in your reply and stop; otherwise use your judgement."
          : "Nobody is here to answer. Use your judgement, and say what you assumed.";
      const chosen = answer?.filter((value) => options.includes(value)).join(", ");
      const typed = answer?.filter((value) => !options.includes(value)).join(", ");
      const said =
        chosen && typed && !multiSelect ? `${chosen}, with the note: ${typed}` : answer?.join(", ");
      return {
        status: "done",
        content: textPart(said ? `The user answered: ${said}` : unanswered),
        view: {
          title: message,
          kind: "other",
          content: [markdownContent(said ? fence(makeVisible(said)) : "No answer.")],
        },
      };
    },
  });
}
