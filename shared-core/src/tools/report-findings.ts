import * as z from "zod";
import { StemError } from "../base/errors.ts";
import { countOf } from "../base/words.ts";
import {
  canReport,
  type Finding,
  type FindingsMeta,
  PR_REVIEWER,
  rankFindings,
  REPORT_TOOL,
  SEVERITIES,
} from "../protocol/findings.ts";
import { escapeMarkdown, markdownContent } from "../protocol/markdown.ts";
import { withMeta } from "../protocol/meta.ts";
import { explainMissing, type FileAccess, locate } from "./file-access.ts";
import { defineTool, type Tool } from "./tool.ts";

const finding = z.object({
  severity: z.enum(SEVERITIES),
  path: z.string(),
  line: z.int().min(1).describe("In the file as it is now"),
  title: z.string().trim().min(1).max(200),
  detail: z.string().trim().max(4000).describe("How it fails, and the fix. Plain text with `code`"),
  suggestion: z
    .string()
    .max(4000)
    .optional()
    .describe("Only code, with its indentation, that replaces exactly that one line"),
});

/** Models like to fence code, and to leave out the indentation of a single line. */
function tidySuggestion(given: string | undefined, line: string): string | undefined {
  const text = given?.replaceAll("\r\n", "\n").replace(/^```.*\n([^]*)\n```\s*$/, "$1");
  const code = text?.replace(/\n$/, "");
  if (!code?.trim() || code === line) return undefined;
  const lostIndent = /^\S.*$/.test(code) && code !== line.trim();
  return lostIndent ? line.slice(0, line.length - line.trimStart().length) + code : code;
}

function describeFindings(findings: Finding[]): string {
  const rows = findings.map(
    ({ severity, path, line, title }) => `- **${severity}** ${escapeMarkdown(`${path}:${line} ${title}`)}`,
  );
  return rows.join("\n") || "No findings.";
}

export function createReportFindings({ paths, store }: FileAccess): Tool {
  /** The calls of one turn make one review. */
  let review = { turnId: "", findings: [] as Finding[], texts: new Map<string, string>() };

  async function place(given: Finding, signal: AbortSignal): Promise<{ finding: Finding; text: string }> {
    const resolved = locate(paths, given.path);
    const path = paths.display(resolved);
    const { inside, hidden, secret, git } = paths.classify(resolved);
    if (!inside || hidden || secret || git)
      throw new StemError("usage", `${path} is not a file of this workspace that you can read.`);
    const { stat, document } = await store.open(resolved, signal);
    if (!stat && !document) throw await explainMissing(paths, resolved, signal);
    if (!document) throw new StemError("usage", `${path} is not a text file.`);
    const lines = document.text.replace(/\n$/, "").split("\n");
    const line = lines[given.line - 1];
    if (line === undefined) throw new StemError("usage", `${path} has ${countOf(lines.length, "line")}.`);
    const suggestion = tidySuggestion(given.suggestion, line);
    const title = given.title.replace(/\s+/g, " ");
    return { finding: { ...given, path, title, suggestion }, text: document.text };
  }

  return defineTool({
    name: REPORT_TOOL,
    description: "Report a review's findings, or an empty list if there are none. Further calls add to them.",
    tag: "read",
    kind: "other",
    schema: z.object({ findings: z.array(finding).max(100) }),
    async prepare(input, { turnId, limits }) {
      if (!canReport(limits))
        throw new StemError("refused", `${REPORT_TOOL} belongs to the review profile. Answer in words.`);
      return {
        title: `Report ${countOf(input.findings.length, "finding")}`,
        effects: [],
        async run({ signal }) {
          if (review.turnId !== turnId) review = { turnId, findings: [], texts: new Map() };
          const findings: Finding[] = [];
          const faults: string[] = [];
          for (const [index, given] of input.findings.entries()) {
            try {
              const { finding, text } = await place(given, signal);
              findings.push(finding);
              review.texts.set(finding.path, text);
            } catch (error) {
              if (!(error instanceof StemError)) throw error;
              faults.push(`Finding ${index + 1} (${given.path}:${given.line}): ${error.message}`);
            }
          }
          review.findings = rankFindings([...review.findings, ...findings]);
          // `stemcode review` saves the findings of all its parts together.
          if (limits.profile !== PR_REVIEWER) {
            const { saveFindings } = await import("../workspace/findings-store.ts");
            await saveFindings(paths.home, paths.root, review.findings, review.texts);
          }
          const advice = `Correct these and report only them again. For removed code, name a line that it breaks.`;
          const shown = [describeFindings(rankFindings(findings)), ...faults.map(escapeMarkdown)];
          return {
            content: [`Recorded ${countOf(findings.length, "finding")}.`, ...faults]
              .concat(faults.length > 0 ? advice : [])
              .join("\n"),
            failed: faults.length > 0,
            display: [{ ...markdownContent(shown.join("\n\n")), ...withMeta<FindingsMeta>({ findings }) }],
          };
        },
      };
    },
  });
}
