// A line of text, or a choice from a list.
import { Input } from "@earendil-works/pi-tui/dist/components/input.js";
import { matchesQuery } from "@stemcode/core/base/matches-query";
import type { Answer } from "@stemcode/core/client/user-requests";
import type { Choice, Question } from "@stemcode/core/protocol/frontend";
import { dropDrawnCursor } from "../composer.ts";
import { asPaste, isKey, pastedIn } from "../keys.ts";
import { moveSelection, renderList } from "../list.ts";
import { CARET } from "../screen.ts";
import { bold, clean, dim, listHints, oneLine, styleCode, widthOf, wrap } from "../text.ts";
import type { Dialog, Dialogs } from "./dialogs.ts";

type Controls = Pick<Dialog, "controls" | "handle">;
type Finish = (answer?: Answer) => void;

export const isCancel = (key: string): boolean => isKey(key, "escape") || isKey(key, "ctrl+c");

/** One line of input. */
export class Field {
  readonly #input = new Input();

  constructor() {
    this.#input.focused = true;
  }

  get value(): string {
    return this.#input.getValue();
  }

  handle(key: string): void {
    const pasted = pastedIn(key);
    this.#input.handleInput(
      pasted === undefined ? key : asPaste(pasted.trim().replace(/[\0-\x1f\x7f-\x9f]+/g, " ")),
    );
  }

  render(width: number, placeholder: string, secret = false): string {
    if (!this.value) return `> ${CARET}${dim(placeholder)}`;
    if (secret) return `> ${"•".repeat(Math.min(this.value.length, width - 3))}${CARET}`;
    return dropDrawnCursor(this.#input.render(width)[0] ?? "");
  }
}

/** A short first line is the title. The rest is shown whole. */
function present(message: string, width: number): Pick<Dialog, "title" | "body"> {
  const [first = "", ...rest] = styleCode(clean(message.trim())).split("\n");
  const fits = widthOf(first) <= width - 6;
  const text = (fits ? rest : [bold(first), ...rest]).join("\n").replace(/^\n+/, "");
  return { title: fits ? bold(first) : "", body: (room) => (text ? wrap(text, room, "  ") : []) };
}

function askForText(question: Question, finish: Finish): Controls {
  const field = new Field();
  const placeholder = question.secret ? "stays hidden" : oneLine(question.default ?? "");
  return {
    controls: (width) => [
      field.render(width, placeholder, question.secret),
      "",
      ...listHints(["Enter confirms", "Esc cancels"], width),
    ],
    handle(key) {
      if (isCancel(key)) finish();
      else if (isKey(key, "enter"))
        finish({ chosen: [], typed: field.value.trim() || (question.default ?? "") });
      else field.handle(key);
      return true;
    },
  };
}

function askToChoose(question: Question, options: Choice[], finish: Finish): Controls {
  const { multiple, allowOther } = question;
  const field = new Field();
  const ticked = new Set<string>();
  const all = options.map(({ value, label, description }) => ({
    value: value as string | undefined,
    label: oneLine(label),
    description: description && oneLine(description),
  }));
  let rows = all;
  let selected = Math.max(
    0,
    all.findIndex(({ value }) => value === question.default),
  );

  function filter(): void {
    const typed = field.value.trim();
    rows = all.filter(({ label, description = "" }) => matchesQuery(`${label} ${description}`, typed));
    if (allowOther && typed)
      rows.push({ value: undefined, label: `“${oneLine(typed)}”`, description: "your own answer" });
    selected = 0;
  }

  function confirm(): void {
    const row = rows[selected];
    const typed = row && row.value === undefined ? field.value.trim() : undefined;
    if (multiple) finish({ chosen: [...ticked], typed });
    else if (row) finish({ chosen: row.value === undefined ? [] : [row.value], typed });
  }

  return {
    controls(width, height) {
      const placeholder = allowOther ? "type to filter, or your own answer" : "type to filter";
      const input = allowOther || field.value || all.length > 6 ? [field.render(width, placeholder)] : [];
      const hints = listHints(
        ["↑↓ moves", ...(multiple ? ["Space ticks"] : []), "Enter confirms", "Esc cancels"],
        width,
      );
      const shown = rows.map((row) =>
        multiple && row.value !== undefined
          ? { ...row, label: `[${ticked.has(row.value) ? "x" : " "}] ${row.label}` }
          : row,
      );
      // What the list has to cut off is spelled out for the selected row.
      const { label = "", description = "" } = rows[selected] ?? {};
      const cut = widthOf(label) + widthOf(description) + 4 > width;
      const detail = cut
        ? wrap(
            dim([widthOf(label) > width / 2 && label, description].filter(Boolean).join(": ")),
            width,
            "  ",
          ).slice(0, 3)
        : [];
      const room = Math.max(2, height - input.length - hints.length - detail.length - 1);
      const list = rows.length > 0 ? renderList(shown, selected, width, room) : [dim("  Nothing matches")];
      return [...input, ...list, ...detail, "", ...hints];
    },
    handle(key) {
      const moved = moveSelection(key, selected, rows.length);
      const { value } = rows[selected] ?? {};
      if (moved !== undefined) selected = moved;
      else if (isCancel(key)) finish();
      else if (isKey(key, "enter")) confirm();
      else if (
        multiple &&
        value !== undefined &&
        (isKey(key, "tab") || (isKey(key, "space") && !(allowOther && field.value)))
      ) {
        if (!ticked.delete(value)) ticked.add(value);
      } else {
        const before = field.value;
        field.handle(key);
        if (field.value !== before) filter();
      }
      return true;
    },
  };
}

/** Asks a question. With `fromAgent`, an Enter that was already on its way does not answer it. */
export function ask(
  dialogs: Dialogs,
  question: Question,
  { signal, fromAgent }: { signal?: AbortSignal; fromAgent?: boolean } = {},
): Promise<Answer | undefined> {
  const answers = fromAgent ? (key: string) => isKey(key, "enter") : undefined;
  return dialogs.show<Answer>((finish) => {
    const { options } = question;
    const controls = options ? askToChoose(question, options, finish) : askForText(question, finish);
    return { ...present(question.message, dialogs.width), ...controls, answers };
  }, signal);
}

/** A question with a safe answer, which is the one selected. */
export async function confirm(dialogs: Dialogs, message: string, action: string): Promise<boolean> {
  const options = [
    { value: "no", label: "Cancel" },
    { value: "yes", label: action },
  ];
  return (await ask(dialogs, { message, options }))?.chosen[0] === "yes";
}
