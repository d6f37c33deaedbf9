import type {
  CreateElicitationRequest,
  CreateElicitationResponse,
  RequestPermissionRequest,
  RequestPermissionResponse,
  ToolCallContent,
} from "@agentclientprotocol/sdk";
import { relative } from "node:path";
import { fromForm } from "@stemcode/core/protocol/client/forms";
import {
  type DiffMeta,
  metaOf,
  type PermissionMeta,
  type PermissionReplyMeta,
  withMeta,
} from "@stemcode/core/protocol/meta";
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

const KEYS = [
  { key: "y", optionId: "once", word: "yes" },
  { key: "n", optionId: "reject", word: "no" },
  { key: "a", optionId: "always", word: "always" },
  { key: "p", optionId: "preview", word: "preview" },
];

/** Shows the diff or command and reads y, n or a. Words after n go to the model as the reason. */
export async function askApproval(
  keyboard: Keyboard,
  request: RequestPermissionRequest,
  root: string,
  signal: AbortSignal,
): Promise<RequestPermissionResponse> {
  const { toolCall, options } = request;
  const body = (await Promise.all((toolCall.content ?? []).map((item) => render(item, root)))).flat();
  say(`\n${paint("bold", makeVisible(toolCall.title ?? ""))}`);
  if (body.length > 0 && body.join("\n") !== toolCall.title) say(body.map((line) => `  ${line}`).join("\n"));
  const always = options.find(({ optionId }) => optionId === "always");
  say(
    paint(
      "dim",
      [metaOf<PermissionMeta>(request)?.reason, always && `a: ${always.name.replace("Always", "always")}.`]
        .filter(Boolean)
        .join(" "),
    ),
  );
  const keys = KEYS.filter((key) => options.some(({ optionId }) => optionId === key.optionId));
  for (;;) {
    const line = await keyboard.ask(
      `${keys.map(({ key, word }) => `[${key}]${word.slice(1)}`).join(" / ")} `,
      { signal },
    );
    if (line === undefined) return { outcome: { outcome: "cancelled" } };
    const [, first = "", reason] = /^([a-z]*)[\s,:]*(.*)$/i.exec(line) ?? [];
    const chosen = keys.find(({ key, word }) => [key, word].includes(first.toLowerCase()));
    // "Yes, but…" is not a yes.
    if (chosen && (chosen.key === "n" || !reason)) {
      return {
        outcome: { outcome: "selected", optionId: chosen.optionId },
        ...(reason && withMeta<PermissionReplyMeta>({ reason })),
      };
    }
    say(paint("dim", "Type one letter. To say why not: n, then your reason."));
  }
}

/** Answers one of the core's forms: a numbered list, or a line of text. */
export async function askForm(
  keyboard: Keyboard,
  request: CreateElicitationRequest,
  signal: AbortSignal,
): Promise<CreateElicitationResponse> {
  const { options, multiple, allowOther, secret, default: usual } = fromForm(request);
  say(`\n${paint("bold", makeVisible(request.message))}`);
  if (!options) {
    const line = await keyboard.ask(usual ? `[${makeVisible(usual)}] ` : "> ", {
      signal,
      secret,
    });
    return line === undefined
      ? { action: "cancel" }
      : { action: "accept", content: { answer: line || (usual ?? "") } };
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
    if (!line) return { action: "cancel" };
    const picked = line.split(/[\s,]+/).map((word) => options[Number(word) - 1]?.value);
    if (picked.every((value) => value !== undefined) && (multiple || picked.length === 1)) {
      return { action: "accept", content: { answer: multiple ? picked : picked.join("") } };
    }
    if (allowOther) return { action: "accept", content: { other: line } };
  }
}
