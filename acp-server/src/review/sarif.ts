import { VERSION } from "@stemcode/core/base/version";
import { findReplacement, SEVERITIES, type Severity } from "@stemcode/core/protocol/findings";
import { MARKUP } from "./inert-text.ts";
import type { Report, ReportedFinding } from "./report.ts";

const LEVELS: Record<Severity, string> = { low: "note", medium: "warning", high: "error", critical: "error" };

const locate = (path: string) => ({
  uri: path.split("/").map(encodeURIComponent).join("/"),
  uriBaseId: "%SRCROOT%",
});

/** In a SARIF message, square brackets make a link and braces a placeholder. */
const toMessage = (text: string) => ({ text: text.replace(/[[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") });

function toResult(finding: ReportedFinding): object {
  const { severity, path, line, title, detail, fingerprint } = finding;
  const artifactLocation = locate(path);
  // Without columns, a region is the whole line up to its ending.
  const region = { startLine: line };
  const text = findReplacement(finding);
  const replacements = [{ deletedRegion: region, insertedContent: { text } }];
  return {
    ruleId: `stemcode/${severity}`,
    level: LEVELS[severity],
    message: {
      ...toMessage(`${title}\n\n${detail}`.trim()),
      markdown: `${MARKUP.line(title)}\n\n${MARKUP.prose(detail)}`.replace(/[{}]/g, "$&$&"),
    },
    locations: [{ physicalLocation: { artifactLocation, region } }],
    partialFingerprints: { "stemcodeLine/v1": fingerprint },
    fixes: text && [{ artifactChanges: [{ artifactLocation, replacements }] }],
  };
}

/** The report as SARIF 2.1.0. */
export function toSarif({ status, error, findings, notReviewed }: Report): object {
  const rules = SEVERITIES.map((severity) => ({
    id: `stemcode/${severity}`,
    shortDescription: { text: `A review finding of ${severity} severity` },
    defaultConfiguration: { level: LEVELS[severity] },
  }));
  const toolExecutionNotifications = [
    ...(error ? [{ level: "error", message: toMessage(error) }] : []),
    ...notReviewed.map(({ path, reason }) => ({
      level: "note",
      message: toMessage(`Not reviewed: ${reason}`),
      locations: [{ physicalLocation: { artifactLocation: locate(path) } }],
    })),
  ];
  const complete = status === "complete";
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "StemCode", version: VERSION, rules } },
        invocations: [{ executionSuccessful: complete, toolExecutionNotifications }],
        // An empty list would say that the code is clean, and close the alerts of earlier runs.
        results: complete || findings.length > 0 ? findings.map(toResult) : undefined,
      },
    ],
  };
}
