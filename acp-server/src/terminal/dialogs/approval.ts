import type { PendingApproval } from "@stemcode/core/client/user-requests";
import { AUTO_MEANS } from "@stemcode/core/protocol/permission-modes";
import { textOf } from "@stemcode/core/protocol/transcript-items";
import { isKey, typedBy } from "../keys.ts";
import { moveSelection } from "../list.ts";
import { bold, clean, cyan, dim, listHints, oneLine, styleCode, widthOf, wrap, yellow } from "../text.ts";
import type { Dialog, Dialogs } from "./dialogs.ts";
import { Field, isCancel } from "./questions.ts";

const REASON_ROWS = 2;
const EXPLAIN = "r";
const CHOICES = [
  { letter: "y", optionId: "once", label: "Yes" },
  { letter: "a", optionId: "always", label: undefined },
  { letter: "s", optionId: "project", label: "The same, saved for this project" },
  { letter: "p", optionId: "preview", label: "Preview it on a throwaway copy" },
  { letter: "n", optionId: "reject", label: "No, and stop" },
  { letter: EXPLAIN, optionId: "reject", label: "No, and reply with what to do" },
  { letter: "t", optionId: "auto", label: `Yes, and turn on Auto in this project: ${AUTO_MEANS}` },
];

type Choice = { optionId: string; reason?: string };

/** Asks whether a call may run. Undefined if the user interrupts the turn instead. */
export function askApproval(
  dialogs: Dialogs,
  { call, options, reason, signal }: PendingApproval,
  proposal: Required<Pick<Dialog, "body" | "onBodyPrinted">> & {
    hasDraft(): boolean;
    mode?(): string | undefined;
  },
): Promise<Choice | undefined> {
  const [first] = call.content;
  const showsCommand = first?.type === "content" && /^`+sh\n/.test(textOf(first.content));
  const isCommand = showsCommand && call.kind === "execute";
  const choices = CHOICES.flatMap((choice) => {
    const offered = options.find(({ optionId }) => optionId === choice.optionId);
    // Refusing a running command's host fails only that connection.
    if (offered && choice.letter === "n" && showsCommand && call.kind === "fetch")
      return { ...choice, label: "No, and let the command go on without it" };
    return offered ? { ...choice, label: choice.label ?? `${oneLine(offered.name)} in this session` } : [];
  });
  const explain = (width: number) => (reason ? wrap(dim(styleCode(clean(reason))), width, "  ") : []);
  // With a message half written, a letter or Enter is more likely meant for it, however long the pause was.
  const byLetter = (key: string) =>
    proposal.hasDraft() ? undefined : choices.find(({ letter }) => letter === typedBy(key)?.toLowerCase());
  let moved: number | undefined;
  const selected = () => moved ?? (proposal.hasDraft() ? -1 : 0);
  let reply: Field | undefined;

  return dialogs.show<Choice>((finish) => {
    const choose = (choice: (typeof choices)[number] | undefined) => {
      if (choice?.letter === EXPLAIN) reply = new Field();
      else if (choice) finish({ optionId: choice.optionId });
    };
    function handleReply(field: Field, key: string): void {
      if (isCancel(key)) reply = undefined;
      else if (!isKey(key, "enter")) field.handle(key);
      else finish({ optionId: "reject", reason: field.value });
    }
    const { title } = call;
    return {
      title: yellow(bold(isCommand ? "Run this command?" : `${oneLine(title)}?`)),
      onBodyPrinted: proposal.onBodyPrinted,
      body(width) {
        const rows = proposal.body(width);
        // The heading has one line, and nothing that is being approved may be cut off.
        const whole = rows.length > 0 && (isCommand || widthOf(oneLine(title)) < width - 8);
        // On a small screen, a long reason beside the choices would push the command out of view.
        const why = explain(width).length > REASON_ROWS ? [...explain(width), ""] : [];
        return why.concat(whole ? [] : wrap(clean(title), width, "  "), rows);
      },
      controls(width) {
        if (reply)
          return [
            reply.render(width, "what the agent should do instead"),
            "",
            ...listHints(["Enter sends", "Esc goes back"], width),
          ];
        const rows = choices.flatMap(({ letter, label }, index) =>
          index === selected()
            ? wrap(cyan(bold(label)), width, cyan(bold(`› ${letter}  `)))
            : wrap(label, width, `  ${bold(letter)}  `),
        );
        const why = explain(width).length > REASON_ROWS ? [] : explain(width);
        const how = proposal.hasDraft()
          ? ["↑↓ and Enter answer", "letters go to your draft"]
          : ["Press a letter"];
        const mode = proposal.mode?.();
        const hints = [...how, "Esc interrupts", ...(mode ? [`F8: ${oneLine(mode)} mode`] : [])];
        return [...why, ...rows, "", ...listHints(hints, width)];
      },
      answers: (key) => isKey(key, "enter") || byLetter(key) !== undefined,
      handle(key) {
        const next = moveSelection(key, selected(), choices.length);
        if (reply) handleReply(reply, key);
        else if (next !== undefined) moved = selected() < 0 ? 0 : next;
        else if (isCancel(key)) finish();
        else if (isKey(key, "enter") && selected() >= 0) choose(choices[selected()]);
        else if (byLetter(key)) choose(byLetter(key));
        else {
          moved = undefined;
          return false;
        }
        return true;
      },
    };
  }, signal);
}
