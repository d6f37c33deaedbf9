import { StemError } from "@stemcode/core/base/errors";

export interface PlatformContext {
  env: NodeJS.ProcessEnv;
  say: (text: string) => void;
  signal: AbortSignal;
}

/** A pull or merge request as it is now. Commit ids can be abbreviated. */
export interface PullRequest {
  draft: boolean;
  base: string;
  head: string;
  /** GitLab wants its own merge base back with each comment on a line. */
  mergeBase?: string;
}

export interface Comment {
  id: number;
  author: string;
  body: string;
  inline: boolean;
}

/** A line of the new file. `oldLine` is there when the line is unchanged. */
export interface DiffPosition {
  path: string;
  line: number;
  oldPath: string;
  oldLine?: number;
}

/** One pull request on a code host. */
export interface Platform {
  name: string;
  /** In characters. */
  longestComment: number;
  /** The language of a code block that the platform can apply. */
  suggestionTag?: string;
  readRequest(): Promise<PullRequest>;
  /** Oldest first. Where a token cannot learn its own name, this also has comments that only may be its own. */
  listOwnComments(): Promise<Comment[]>;
  create(body: string): Promise<Comment>;
  update(comment: Comment, body: string): Promise<Comment>;
  createInline(body: string, place: DiffPosition, request: PullRequest): Promise<unknown>;
}

/** The first of these variables that is set. */
export function requireVariable(env: NodeJS.ProcessEnv, names: string[], meaning: string): string {
  const value = names.map((name) => env[name]?.trim()).find(Boolean);
  if (value) return value;
  throw new StemError("usage", `--post needs ${meaning}. Set ${names.join(" or ")}.`);
}
