import { readFileSync } from "node:fs";
import { messageOf, StemError } from "@stemcode/core/base/errors";
import * as z from "zod";
import { ApiError, createApi } from "./api.ts";
import { type Comment, type Platform, requireVariable, type PlatformContext } from "./platform.ts";

const user = z.object({ login: z.string(), type: z.string().optional() });
const comment = z.object({ id: z.number(), body: z.string().default(""), user: user.nullable() });
const commit = z.object({ sha: z.string() });
const pull = z.object({ draft: z.boolean().default(false), base: commit, head: commit });

function findNumber({ GITHUB_REF = "", GITHUB_EVENT_PATH }: NodeJS.ProcessEnv): string {
  let number: unknown = /^refs\/pull\/(\d+)\//.exec(GITHUB_REF)?.[1];
  try {
    if (GITHUB_EVENT_PATH)
      number ??= JSON.parse(readFileSync(GITHUB_EVENT_PATH, "utf8")).pull_request?.number;
  } catch (error) {
    throw new StemError("usage", `Cannot read the event in GITHUB_EVENT_PATH: ${messageOf(error)}`);
  }
  if (/^\d+$/.test(String(number))) return String(number);
  throw new StemError(
    "usage",
    "--post needs a pull request. Run on one of its events, or set GITHUB_REF to refs/pull/NUMBER/head.",
  );
}

function toComment({ id, body, user }: z.infer<typeof comment>, inline: boolean): Comment {
  return { id, body, inline, author: user?.login ?? "" };
}

export function connectGitHub(context: PlatformContext): Platform {
  const { env } = context;
  const token = requireVariable(env, ["GITHUB_TOKEN", "GH_TOKEN"], "a token");
  const repository = `/repos/${requireVariable(env, ["GITHUB_REPOSITORY"], "the repository as OWNER/NAME")}`;
  const number = findNumber(env);
  const api = createApi({
    ...context,
    name: "GitHub",
    url: env.GITHUB_API_URL || "https://api.github.com",
    headers: {
      authorization: `Bearer ${token}`,
      accept: "application/vnd.github+json",
      "x-github-api-version": "2022-11-28",
    },
    rights:
      "GITHUB_TOKEN needs `pull-requests: write` on this repository. For a fork, only `pull_request_target` gives that.",
    writePauseMs: 1000,
  });
  const family = (inline: boolean) => `${repository}/${inline ? "pulls" : "issues"}`;

  return {
    name: "GitHub",
    longestComment: 65_536,
    suggestionTag: "suggestion",
    async readRequest() {
      const { draft, base, head } = await api.send("GET", `${repository}/pulls/${number}`, pull);
      return { draft, base: base.sha, head: head.sha };
    },
    async listOwnComments() {
      // An app's token, such as a workflow's, cannot learn its own user. Then every bot's comments are listed.
      const self = await api.send("GET", "/user", user).catch((error: unknown) => {
        if (!(error instanceof ApiError && error.status === 403)) throw error;
      });
      const found: Comment[] = [];
      for (const inline of [false, true]) {
        const pages = await api.readPages(
          `${family(inline)}/${number}/comments?per_page=100`,
          z.array(comment),
          (_page, { link }) => /<([^>]+)>;\s*rel="next"/.exec(String(link))?.[1],
        );
        const own = pages
          .flat()
          .filter(({ user }) => (self ? user?.login === self.login : user?.type === "Bot"));
        found.push(...own.map((item) => toComment(item, inline)));
      }
      return found;
    },
    create: async (body) =>
      toComment(await api.send("POST", `${family(false)}/${number}/comments`, comment, { body }), false),
    update: async ({ id, inline }, body) =>
      toComment(await api.send("PATCH", `${family(inline)}/comments/${id}`, comment, { body }), inline),
    createInline: (body, { path, line }, { head }) =>
      api.send("POST", `${family(true)}/${number}/comments`, comment, {
        body,
        commit_id: head,
        path,
        line,
        side: "RIGHT",
      }),
  };
}
