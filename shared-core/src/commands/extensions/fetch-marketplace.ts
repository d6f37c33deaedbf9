import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { WorkspaceContext } from "../../executor/context.ts";
import { StemError } from "../../base/errors.ts";
import { commandEnv } from "../../shell/command-env.ts";
import { runProgram } from "../../shell/run-program.ts";
import { inTemporaryFolder } from "../../system/temporary-folder.ts";
import { runGit } from "../../workspace/git/run-git.ts";
import { type Catalogue, readCatalogue } from "../../workspace/marketplace/catalogue.ts";
import type { Marketplace } from "../../workspace/marketplace/sources.ts";

function toUrl(repository: string, { paths }: WorkspaceContext): string {
  if (/^(\.|~[\\/])/.test(repository) || isAbsolute(repository)) return paths.resolve(repository);
  if (/^\w[\w-]*\/[\w.-]+$/.test(repository))
    return `https://github.com/${repository.replace(/\.git$/, "")}.git`;
  if (/^https?:\/\/[^/]*@/i.test(repository))
    throw new StemError(
      "usage",
      "Leave the credentials out of the URL, which is saved in the workspace. Git's credential helper is used.",
    );
  if (/^((https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)/i.test(repository)) return repository;
  throw new StemError(
    "usage",
    `"${repository}" is not OWNER/REPO, a git URL, or a path that starts with ./ or /.`,
  );
}

/** Fetches a marketplace's one commit into a throwaway repository, and works with it. */
export async function withCatalogue<T>(
  marketplace: Marketplace,
  context: WorkspaceContext,
  signal: AbortSignal,
  work: (catalogue: Catalogue) => Promise<T>,
): Promise<T> {
  const { repository, ref = "HEAD" } = marketplace;
  const url = toUrl(repository, context);
  if (!/^\w[\w./@+-]*$/.test(ref)) throw new StemError("usage", `"${ref}" is not a branch, tag or commit.`);
  return inTemporaryFolder(join(tmpdir(), "stemcode-marketplace-"), async (folder) => {
    await runGit(["init", "--quiet", "--template="], { cwd: folder, signal });
    // With the user's own environment, for their proxy and credentials.
    const { stderr, failure } = await runProgram({
      program: "git",
      args: [
        "--git-dir=.git",
        "-c",
        "core.hooksPath=/dev/null",
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        "--no-recurse-submodules",
        "--",
        url,
        ref,
      ],
      cwd: folder,
      env: { ...commandEnv(context.env), GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file" },
      timeoutSeconds: context.configuration().settings.Application.Tools.defaultTimeoutSeconds,
      outputLimit: 2_000,
      signal,
    });
    if (failure)
      throw new StemError(
        "refused",
        `Cannot fetch ${ref} of ${repository}: git ${failure}. Check both, and your access.\n\n${stderr.trim()}`,
      );
    return work(await readCatalogue(marketplace, folder, signal));
  });
}
