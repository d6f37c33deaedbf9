import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { relative } from "node:path";
import type { Answer, PendingApproval, UserRequest } from "@stemcode/core/client/user-requests";
import type { Question } from "@stemcode/core/protocol/frontend";
import { type DiffMeta, metaOf } from "@stemcode/core/protocol/meta";
import { makeVisible } from "@stemcode/core/base/visible-text";
import type { Keyboard } from "./keyboard.ts";
import { paint } from "./paint.ts";

const say = (text: string) => process.stderr.write(`${text}\n`);

/** Tool content without its Markdown fences. */
export function plainText(markdown: string): string {
  return makeVisible(markdown).replace(/^(`{3,}).*\n([^]*?)\n\1$/gm, "$2");
}

async function render(item: ToolCallContent, root: string): Promise<string[]> {
  if (item.type === "content")
    return item.content.type === "text" ? plainText(item.content.text).split("\n") : [];
  if (item.type !== "diff") return [];
  const { structuredPatch } = await import("diff");
  const [before, after] = [makeVisible(item.oldText ?? ""), makeVisible(item.newText)];
  const offset = (metaOf<DiffMeta>(item)?.startLine ?? 1) - 1;
  const whole = {
    newStart: 1,
    lines: [...before.split("\n").map((line) => `-${line}`), ...after.split("\n").map((line) => `+${line}`)],
  };
  const hunks = structuredPatch("", "", before, after, "", "", { context: 3, timeout: 2000 })?.hunks ?? [
    whole,
  ];
  return hunks.flatMap(({ newStart, lines }) => [
    paint("cyan", `${makeVisible(relative(root, item.path))}:${newStart + offset}`),
    ...lines.map((line) => paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", line)),
  ]);
}

/** Padding can push the start of a command off the screen, and leave a harmless end in view. */
function warnOfLength(lines: string[]): string | undefined {
  const [columns, rows] = [process.stderr.columns || 80, process.stderr.rows || 24];
  const widths = lines.map((line) => line.replaceAll("\t", "        ").length + 2);
  const height = widths.reduce((sum, width) => sum + Math.ceil(width / columns), 0);
  return height < rows - 4 ? undefined : `It is about ${height} lines long: scroll up to its start.`;
}

const KEYS = [
  { key: "y", optionId: "once", word: "yes" },
  { key: "n", optionId: "reject", word: "no" },
  { key: "a", optionId: "always", word: "always" },
  { key: "p", optionId: "preview", word: "preview" },
  { key: "s", optionId: "project", word: "save" },
  { key: "t", optionId: "auto", word: "turn on auto" },
];

/** Shows the diff or command and reads y, n or a. Words after n go to the model as the reason. */
async function askApproval(keyboard: Keyboard, request: PendingApproval, root: string): Promise<void> {
  const { call, options, signal } = request;
  const preview = (await Promise.all(call.content.map((item) => render(item, root)))).flat();
  say(`\n${paint("bold", makeVisible(call.title))}`);
  if (preview.length > 0 && preview.join("\n") !== call.title)
    say(preview.map((line) => `  ${line}`).join("\n"));
  const [always, project, auto] = ["always", "project", "auto"].map((id) =>
    options.find(({ optionId }) => optionId === id),
  );
  say(
    paint(
      "dim",
      [
        warnOfLength(preview),
        request.reason,
        always && `a: ${always.name.replace("Always", "always")}.`,
        project && "s: the same, saved for this project.",
      ]
        .filter(Boolean)
        .join(" "),
    ),
  );
  if (auto) say(paint("dim", `t: ${auto.name.replace("Allow", "allow")}.`));
  const keys = KEYS.filter((key) => options.some(({ optionId }) => optionId === key.optionId));
  for (;;) {
    const line = await keyboard.ask(
      `${keys.map(({ key, word }) => `[${key}]${word.slice(1)}`).join(" / ")} `,
      { signal },
    );
    if (line === undefined) return request.cancel();
    const [, first = "", reason] = /^([a-z]*)[\s,:]*(.*)$/i.exec(line) ?? [];
    const chosen = keys.find(({ key, word }) => [key, word].includes(first.toLowerCase()));
    // "Yes, but…" is not a yes.
    if (chosen && (chosen.key === "n" || !reason)) return request.choose(chosen.optionId, reason);
    say(paint("dim", "Type one letter. To say why not: n, then your reason."));
  }
}

/** Asks with a numbered list, or for a line of text. Undefined if the user gives no answer. */
export async function askQuestion(
  keyboard: Keyboard,
  { message, options, multiple, allowOther, secret, default: usual }: Question,
  signal?: AbortSignal,
): Promise<Answer | undefined> {
  say(`\n${paint("bold", makeVisible(message))}`);
  if (!options) {
    const line = await keyboard.ask(usual ? `[${makeVisible(usual)}] ` : "> ", {
      signal,
      secret,
    });
    return line === undefined ? undefined : { chosen: [], typed: line || usual };
  }
  options.forEach(({ label, description }, index) =>
    say(
      `  ${index + 1}. ${makeVisible(label)}${description ? paint("dim", `  ${makeVisible(description)}`) : ""}`,
    ),
  );
  const preset = options.findIndex((option) => option.value === usual) + 1;
  for (;;) {
    const typed = await keyboard.ask(
      `${multiple ? "Numbers" : "Number"}${allowOther ? ", or your own answer" : ""}${preset ? ` [${preset}]` : ""}: `,
      { signal },
    );
    const line = typed === "" && preset ? String(preset) : typed;
    if (!line) return undefined;
    const picked = line.split(/[\s,]+/).map((word) => options[Number(word) - 1]?.value);
    if (picked.every((value) => value !== undefined) && (multiple || picked.length === 1)) {
      return { chosen: picked };
    }
    if (allowOther) return { chosen: [], typed: line };
  }
}

/** Puts an approval or a question to the user in plain lines. `root` is what paths are shown relative to. */
export async function answerRequest(keyboard: Keyboard, request: UserRequest, root: string): Promise<void> {
  if (request.type === "approval") return askApproval(keyboard, request, root);
  const answer = await askQuestion(keyboard, request, request.signal);
  return answer ? request.answer(answer) : request.cancel();
}

export async function confirmFork(keyboard: Keyboard | undefined, reason: string): Promise<boolean> {
  return /^y/i.test((await keyboard?.ask(`${reason}\nFork it? [y]es / [n]o `)) ?? "");
}
