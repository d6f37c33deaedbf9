// Text from a diff or a model is shown in CI logs and comments, where some text is a command.
import { fence } from "@stemcode/core/protocol/markdown";
import { makeVisible } from "@stemcode/core/base/visible-text";

const GAP = "\u200b";
/** A fenced block with its language and code. One that is never closed runs to the end. */
const BLOCK = /^[ \t]*(`{3,})([\w+#-]*)[^`\n]*\n([^]*?)(?:\n[ \t]*\1`*[ \t]*$|(?![^]))/m;
const SPAN = /`([^`\n]+)`|((?:[a-z]{1,20}:\/\/|www\.)[^\s`]*[\w/])/gi;

/** How foreign text is put into a report. */
export interface Style {
  /** One line of Markdown. */
  line(text: string): string;
  /** Paragraphs, with their code. */
  prose(text: string): string;
  /** A path or a name. */
  span(text: string): string;
  block(code: string): string;
}

/** For a CI log. The gaps are visible, since a runner's comparison can skip characters of no width. */
export function defuseLog(text: string): string {
  return makeVisible(text)
    .replace(/^([^\S\n]*):(?=:)/gm, "$1: ")
    .replace(/##(?=(vso)?\[)/gi, "## ");
}

/** The same value as JSON, in which no CI runner finds a command and no terminal a control code. */
export function toInertJson(value: unknown): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const json = JSON.stringify(value, undefined, 2);
  return `${json.replace(/#(?=#)|[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escape)}\n`;
}

/** Bots look for their slash commands in a comment's source, code blocks included. */
function defuseCommands(text: string): string {
  return defuseLog(text).replace(/^([^\S\n]*)(?=\/[a-z])/gim, `$1${GAP}`);
}

const defuse = (text: string) => defuseCommands(text).replace(/@(?=\S)/g, `@${GAP}`);

/** Whether code can go into a platform's suggestion block, where no character may be added to it. */
export function isSuggestible(code: string): boolean {
  // Only a line that is nothing but a decorator or a CSS rule may start with an at-sign, as a bot's command does.
  return (
    defuseCommands(code) === code && !/```|~~~|(?<![\w"'`/])@(?!\w+(\.\w+)*(\(.*|\s*)$)[\w{]/m.test(code)
  );
}

function span(text: string): string {
  return `\`${defuse(text).replace(/\s+/g, " ").replaceAll("`", "'")}\``;
}

function escapeWords(text: string): string {
  return defuse(text)
    .replace(/[#!%&$~](?=[\w"])|\bGH(?=-\d)|:(?=\/\/)|www(?=\.)/gi, `$&${GAP}`)
    .replace(/[&<>]/g, (mark) => `&${{ "&": "amp", "<": "lt", ">": "gt" }[mark]};`)
    .replace(/[\\`*[\]]|(?<![\p{L}\p{N}])_/gu, "\\$&")
    .replace(/^\s*(?=[#=~|$:]|-+\s*$)/, GAP);
}

/** Keeps code spans. An address becomes one, so that it is neither a link nor fetched for a preview. */
function escapeLine(text: string): string {
  let done = "";
  let at = 0;
  for (const { 0: whole, 1: code, 2: address, index } of text.matchAll(SPAN)) {
    // Two spans that touch would read as one longer run of backticks.
    done += (escapeWords(text.slice(at, index)) || (at > 0 ? " " : "")) + span(code ?? address ?? "");
    at = index + whole.length;
  }
  return done + escapeWords(text.slice(at));
}

function prose(text: string): string {
  const block = BLOCK.exec(text);
  const words = text.slice(0, block?.index).trim().split("\n").map(escapeLine).join("\n");
  if (!block) return words;
  const rest = prose(text.slice(block.index + block[0].length));
  return [words, MARKUP.block(block[3] ?? ""), rest].filter(Boolean).join("\n\n");
}

/** For Markdown that a platform renders. The text can hold code, but no mention, link, image, tag or command. */
export const MARKUP: Style = {
  line: (text) => escapeLine(text.replace(/\s+/g, " ")),
  prose,
  span,
  block: (code) => fence(defuse(code).replace(/`(?=``)/g, `\`${GAP}`)),
};

/** For a person at a terminal, who would only be hindered by escapes. */
export const PLAIN: Style = {
  line: defuseLog,
  prose: defuseLog,
  span: defuseLog,
  block: (code) => fence(defuseLog(code)),
};
