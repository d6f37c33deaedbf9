import type { Diff } from "@agentclientprotocol/sdk";
import { compare, type DiffRow, toRows } from "@stemcode/core/client/text/diff-lines";
import { countOf } from "@stemcode/core/client/text/format";
import { bold, clean, dim, green, red, wrap } from "../text.ts";

function renderRow({ sign, number, text, mark }: DiffRow, digits: number, width: number): string[] {
  const style = sign === "+" ? green : sign === "-" ? red : (plain: string) => plain;
  const marked = mark ? text.slice(0, mark[0]) + bold(text.slice(...mark)) + text.slice(mark[1]) : text;
  const gutter = `  ${dim(String(number).padStart(digits))} ${style(sign)} `;
  return wrap(style(marked), width, gutter, `${" ".repeat(digits + 3)}${dim("↪")} `);
}

export function countChanges(diffs: Diff[]): string {
  const sum = (key: "added" | "removed") => diffs.reduce((total, diff) => total + compare(diff)[key], 0);
  return [sum("added") && green(`+${sum("added")}`), sum("removed") && red(`-${sum("removed")}`)]
    .filter(Boolean)
    .join(" ");
}

/** Numbered lines of a diff. Long ones are wrapped and never cut, since the user approves what they see. */
export function renderDiff(diff: Diff, width: number, limit = Infinity): string[] {
  const { hunks } = compare(diff);
  const end = hunks.at(-1);
  const digits = String(end ? Math.max(end.oldStart, end.newStart) + end.lines.length : 0).length;
  let left = limit;
  const rows = hunks.flatMap((hunk, index) => {
    const shown = toRows(hunk, Math.max(0, left), clean);
    left -= hunk.lines.length;
    const between = index > 0 && shown.length > 0 ? [dim(`  ${"⋮".padStart(digits)}`)] : [];
    return between.concat(shown.flatMap((row) => renderRow(row, digits, width)));
  });
  return left < 0 ? [...rows, dim(`  … ${countOf(-left, "more line")} · /diff shows all`)] : rows;
}
