// Puts a review on a pull request: one summary that later runs rewrite, and a thread for each line with findings.
import { countOf } from "@stemcode/core/base/words";
import { MARKUP } from "./inert-text.ts";
import { shorten, writeInline, writeMarkdown } from "./markdown.ts";
import { ApiError } from "./platforms/api.ts";
import type { Comment, DiffPosition, Platform } from "./platforms/platform.ts";
import type { ReportedFinding } from "./report.ts";
import type { Review } from "./review.ts";

/** More would bury the conversation, and meet the platforms' limits on new content. */
const MOST_THREADS = 25;

/** A link definition, since Bitbucket would show an HTML comment. */
const mark = (name: string) => `[//]: # (stemcode-review:${name})`;

const isSummary = ({ inline, body }: Comment) => !inline && body.startsWith(mark("summary"));

const isRefusal = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);

async function postSummary(platform: Platform, body: string, known: Comment[]): Promise<Comment> {
  for (const comment of known.filter(isSummary)) {
    try {
      return await platform.update(comment, body);
    } catch (error) {
      // It was deleted meanwhile, or an earlier token wrote it.
      if (!isRefusal(error, 403, 404)) throw error;
    }
  }
  return platform.create(body);
}

/** The findings whose lines the diff shows, by line, most severe first. */
function listThreads({
  report,
  files,
}: Review): [string, { place: DiffPosition; findings: ReportedFinding[] }][] {
  const threads = new Map<string, { place: DiffPosition; findings: ReportedFinding[] }>();
  for (const finding of report.findings) {
    const { path, line, fingerprint } = finding;
    const file = files.findLast((candidate) => candidate.path === path);
    const row = file?.hunks.flat().find((candidate) => candidate.line === line);
    if (!file || !row) continue;
    const place = { path, line, oldPath: file.oldPath, oldLine: row.oldLine };
    threads.set(fingerprint, { place, findings: [...(threads.get(fingerprint)?.findings ?? []), finding] });
  }
  return [...threads].slice(0, MOST_THREADS);
}

export async function postReview(
  platform: Platform,
  review: Review,
  say: (text: string) => void,
): Promise<void> {
  const { name, longestComment, suggestionTag } = platform;
  const known = await platform.listOwnComments();
  const request = await platform.readRequest();
  const current = review.report.head?.startsWith(request.head);
  // A slow run, or an old one run again, must not replace the review of a later push.
  const isLater = (comment: Comment) =>
    isSummary(comment) && comment.body.includes(`..${shorten(request.head)}`);
  if (current === false && known.some(isLater))
    return say("A later commit has been reviewed, so nothing is posted.");
  const body = `${mark("summary")}\n\n${writeMarkdown(review.report, MARKUP, longestComment)}`;
  const summary = await postSummary(platform, body, known);
  say(`${known.some(({ id }) => id === summary.id) ? "Updated" : "Posted"} the review on ${name}.`);

  const threads = listThreads(review);
  if (threads.length === 0) return;
  if (!current)
    return say("The pull request is at another commit than the one reviewed, so no line is commented on.");
  let posted = 0;
  for (const [fingerprint, { place, findings }] of threads) {
    const text = `${mark(fingerprint)}\n\n${writeInline(findings, longestComment, suggestionTag)}`;
    const earlier = known.find(
      (comment) =>
        comment.inline && comment.author === summary.author && comment.body.startsWith(mark(fingerprint)),
    );
    try {
      if (!earlier) await platform.createInline(text, place, request);
      else if (earlier.body.trim() !== text.trim()) await platform.update(earlier, text);
      if (!earlier) posted++;
    } catch (error) {
      // The platform's diff can differ from ours, and the summary has the finding anyway.
      if (!isRefusal(error, 400, 404, 422)) throw error;
      say(`${name} took no comment on ${place.path}:${place.line}, so that finding is only in the summary.`);
    }
  }
  if (posted > 0) say(`Commented on ${countOf(posted, "line")}.`);
}
