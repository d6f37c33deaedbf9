import { resolve } from "node:path";
import { resolveFolder } from "@stemcode/core/agent";
import { findHome } from "@stemcode/core/system/home";
import { createRedactor } from "@stemcode/core/executor";
import { messageOf, StemError } from "@stemcode/core/base/errors";
import { SEVERITIES } from "@stemcode/core/protocol/findings";
import { createPathPolicy, findRepository } from "@stemcode/core/workspace";
import { onInterrupt } from "../exit.ts";
import { parseSubcommand } from "../subcommand.ts";
import { FORMATS, writeArtifacts } from "./artifacts.ts";
import { resolveRange } from "./git.ts";
import { defuseLog, PLAIN } from "./inert-text.ts";
import { writeMarkdown } from "./markdown.ts";
import { connectBitbucket } from "./platforms/bitbucket.ts";
import { connectGitHub } from "./platforms/github.ts";
import { connectGitLab } from "./platforms/gitlab.ts";
import type { Platform } from "./platforms/platform.ts";
import { postReview } from "./post.ts";
import { reaches, reportFailedReview } from "./report.ts";
import { type Review, review } from "./review.ts";

const USAGE = `Usage: stemcode review [options]

Reviews the uncommitted work, or a branch from where it left its base. The
report goes to stdout and to artifacts/stemcode-review/.

  --base REF            The branch to merge into. Its rules apply to the review
  --head REF            The commit to review: HEAD, or the pull request's
  --format markdown|json|sarif
  --fail-on low|medium|high|critical
  --post github|gitlab|bitbucket
                        Comment on the pull request that CI's variables name
  --skip-drafts         With --post, do nothing while it is a draft
  --cwd DIR, --model ID, --thinking on|off

Exit codes: 0 reviewed; 1 a finding at or above --fail-on; 2 the review could
not run, finish or be posted.
`;

const text = { type: "string" } as const;
const OPTIONS = {
  base: text,
  head: text,
  format: text,
  "fail-on": text,
  post: text,
  "skip-drafts": { type: "boolean" },
  cwd: text,
  model: text,
  thinking: text,
} as const;
const PLATFORMS = { github: connectGitHub, gitlab: connectGitLab, bitbucket: connectBitbucket };

/** 1 is kept for findings, so that a pipeline can tell them from a review that did not happen. */
const COULD_NOT_REVIEW = 2;

function choose<Name extends string>(
  option: string,
  given: string | undefined,
  names: readonly Name[],
): Name | undefined {
  const name = names.find((candidate) => candidate === given?.toLowerCase());
  if (name || given === undefined) return name;
  throw new StemError("usage", `--${option} cannot be "${given}". Choose from ${names.join(", ")}.`);
}

const keysOf = <Table extends object>(table: Table) => Object.keys(table) as (keyof Table & string)[];

/** `stemcode review`. */
export async function runReview(args: string[]): Promise<number> {
  const { values } = await parseSubcommand(args, { usage: USAGE }, OPTIONS);
  const format = choose("format", values.format, keysOf(FORMATS)) ?? "markdown";
  const failOn = choose("fail-on", values["fail-on"], SEVERITIES);
  const post = choose("post", values.post, keysOf(PLATFORMS));
  if (values["skip-drafts"] && !post) throw new StemError("usage", "--skip-drafts needs --post.");
  const cwd = resolveFolder(resolve(values.cwd ?? "."));
  const repository = findRepository(cwd);
  if (!repository) throw new StemError("usage", `${cwd} is not in a git repository, so there is no diff.`);

  const { env } = process;
  const { top } = repository;
  const redactor = createRedactor({ paths: createPathPolicy({ root: top, home: findHome(env) }), env });
  const say = (line: string) => void process.stderr.write(`${defuseLog(redactor.redact(line))}\n`);
  const interrupt = new AbortController();
  const { signal } = interrupt;
  onInterrupt((code) => interrupt.abort(code));
  let failed = false;
  const attempt = async (work: () => unknown) => {
    try {
      await work();
    } catch (error) {
      failed = true;
      if (!signal.aborted) say(`stemcode: ${messageOf(error)}`);
    }
  };

  let platform: Platform | undefined;
  let result: Review;
  try {
    // Written first, so that an earlier run's report is never mistaken for this one's.
    writeArtifacts(top, reportFailedReview("The review did not finish."));
    const connected = post && PLATFORMS[post]({ env, say, signal });
    // Asked first, so that a wrong token fails before any money is spent on the review.
    const request = await connected?.readRequest();
    platform = connected;
    if (request?.draft && values["skip-drafts"]) {
      writeArtifacts(top, reportFailedReview("The pull request is a draft, so it was not reviewed."));
      return (say("The pull request is a draft, so it is not reviewed."), 0);
    }
    // CI often has the base or a trial merge checked out, and neither is the pull request.
    const refs = { base: values.base ?? request?.base, head: values.head ?? request?.head };
    const range =
      (refs.base ?? refs.head) === undefined ? undefined : await resolveRange(refs, { cwd: top, signal });
    const flags = { model: values.model, thinking: values.thinking };
    result = await review({ repository, range, env, flags, say }, signal);
  } catch (error) {
    if (signal.aborted) return (say("stemcode: Interrupted."), Number(signal.reason));
    result = { report: reportFailedReview(redactor.redact(messageOf(error))), files: [] };
  }

  const { report } = result;
  const plain = format === "markdown" && process.stdout.isTTY;
  process.stdout.write(plain ? writeMarkdown(report, PLAIN) : FORMATS[format].write(report));
  if (report.error && !plain) say(`stemcode: ${report.error}`);
  await attempt(() => writeArtifacts(top, report));
  // A failure is posted too, or the comment on an earlier push would seem to cover this one.
  await attempt(() => platform && postReview(platform, result, say));
  if (signal.aborted) return Number(signal.reason);
  if (failed || report.status === "failed") return COULD_NOT_REVIEW;
  return failOn && reaches(report, failOn) ? 1 : 0;
}
