import { capitalize, countOf } from "@stemcode/core/base/words";
import { findReplacement, SEVERITIES } from "@stemcode/core/protocol/findings";
import { fence } from "@stemcode/core/protocol/markdown";
import { isSuggestible, MARKUP, type Style } from "./inert-text.ts";
import type { Report, ReportedFinding } from "./report.ts";

/** Kept free for the lines that say what was left out. */
const RESERVE = 300;

export const shorten = (commit: string): string => commit.slice(0, 10);

function writeHeadline({ status, findings, reviewed, notReviewed }: Report): string {
  const counts = SEVERITIES.toReversed().flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length > 0 ? `${length} ${severity}` : [];
  });
  const found = `${countOf(findings.length, "finding")} (${counts.join(", ")})`;
  if (status === "failed") return findings.length > 0 ? `incomplete, with ${found} so far` : "failed";
  if (findings.length > 0) return found;
  if (reviewed.length > 0) return "no findings";
  return notReviewed.length > 0 ? "nothing to review, since every changed file is skipped" : "no changes";
}

function writeScope({ mergeBase, head, model, reviewed, notReviewed, usage }: Report, style: Style): string {
  if (reviewed.length + notReviewed.length === 0 && !head) return "";
  const range = head ? `${shorten(mergeBase ?? "")}..${shorten(head)}` : "the uncommitted work";
  const cost = usage?.costUsd === undefined ? "" : `, for $${usage.costUsd.toFixed(2)}`;
  return `Reviewed ${countOf(reviewed.length, "file")} of ${range}${model ? ` with ${style.span(model)}` : ""}${cost}.`;
}

function writeFinding(finding: ReportedFinding, style: Style): string {
  const { severity, title, path, line, detail, suggestion } = finding;
  return [
    `### ${capitalize(severity)}: ${style.line(title)}`,
    style.span(`${path}:${line}`),
    style.prose(detail),
    suggestion && `Suggested for this line:\n\n${style.block(suggestion)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** As many items as fit, then a line that counts the rest. */
function fit(items: string[], room: number, noun: string, separator: string): string {
  const over = items.findIndex((item) => (room -= item.length + separator.length) < 0);
  if (over < 0) return items.join(separator);
  const rest = `${countOf(items.length - over, `more ${noun}`)} did not fit here. The review's artifacts have all.`;
  return [items.slice(0, over).join(separator), rest].filter(Boolean).join("\n\n");
}

/** The report, in at most `limit` characters. */
export function writeMarkdown(report: Report, style: Style, limit = Infinity): string {
  const { error, findings, notReviewed } = report;
  const top = [
    `## StemCode review: ${writeHeadline(report)}`,
    error && `**This is not a clean result.** ${style.line(error.slice(0, 1000))}`,
  ];
  const scope = writeScope(report, style);
  const rows = notReviewed.map(({ path, reason }) => `- ${style.span(path)}: ${reason}`);
  const omitted = rows.length > 0 && `### Not reviewed\n\n${fit(rows, limit / 4, "file", "\n")}`;
  const room = limit - [...top, omitted, scope].join("\n\n").length - RESERVE;
  const written = findings.map((finding) => writeFinding(finding, style));
  return `${[...top, fit(written, room, "finding", "\n\n"), omitted, scope].filter(Boolean).join("\n\n")}\n`;
}

/** The comment for the findings on one line. `suggestionTag` opens the platform's one-click suggestion. */
export function writeInline(findings: ReportedFinding[], limit: number, suggestionTag?: string): string {
  const written = findings.map((finding) => {
    const { severity, title, detail, suggestion } = finding;
    const code = findReplacement(finding);
    const applies = suggestionTag && code !== undefined && isSuggestible(code);
    return [
      `**${capitalize(severity)}:** ${MARKUP.line(title)}`,
      MARKUP.prose(detail),
      applies ? fence(code, suggestionTag) : suggestion && MARKUP.block(suggestion),
    ]
      .filter(Boolean)
      .join("\n\n");
  });
  return fit(written, limit - RESERVE, "finding", "\n\n---\n\n");
}
