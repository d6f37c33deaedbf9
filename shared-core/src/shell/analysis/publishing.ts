// Recognises commands that push or publish, which no undo takes back.

/** Programs, and the subcommands or goals with which each one publishes. npm takes any unambiguous start of one. */
const PUBLISHERS: [programs: string, action: RegExp][] = [
  [
    "git",
    /^(push|send-pack|http-push|send-email|imap-send|(subtree|lfs) push|svn (dcommit|set-tree)|p4 submit)\b/,
  ],
  ["hg jj sl bzr darcs fossil dvc", /^(git )?push\b/],
  ["svn", /^(commit|ci|import)\b/],
  [
    "npm pnpm yarn bun deno jsr lerna changeset rush nx turbo",
    /^(run |run-script |npm |workspaces? \S+ (npm )?)?(pu(b|bl|bli|blis|blish)?|unpublish|deprecate|dist-tags? (add|rm)|release|deploy)( |:|$)/,
  ],
  ["cargo", /^(\+\S+ )?(publish|yank|release|(workspaces|ws) publish)\b/],
  ["twine maturin cabal stack conan anaconda", /^(upload|publish)\b/],
  ["setup.py", /\b(upload|register)\b/],
  ["uv poetry pdm hatch flit rye vsce ovsx tfx wally", /^(extension )?(un)?publish\b/],
  ["dart flutter mix swift", /^(pub |hex\.|package-registry )publish\b/],
  ["gem pod dotnet nuget choco", /^(trunk |nuget )?(push|yank|delete)\b/],
  ["mvn mvnw", /(^| )(deploy(:\S+)?|release:perform|site-deploy|jib:build)( |$)/],
  ["gradle gradlew sbt", /(^|[ :])(publish(?!\w*Local\b)\w*|uploadArchives|jib)( |$)/],
  ["make just task rake", /(^| )([\w:-]*[-:])?(push|publish|deploy|upload)([-:][\w-]+)?( |$)|^release$/],
  ["docker podman buildah nerdctl helm oras crane buf cachix", /^(image |manifest |compose )?push\b/],
  [
    "gh glab",
    /^((pr|mr|issue|release|repo|gist) (create|new|merge|upload|edit|comment|review|close|delete|sync|fork)|workflow run)\b/,
  ],
  ["goreleaser", /^(release|publish|$)/],
  [
    "vercel netlify firebase fly flyctl wrangler serverless sls cdk eas mkdocs",
    /^(\S+ )?((gh-)?deploy|publish)\b/,
  ],
  ["semantic-release release-it np gh-pages git-push git-send-pack docker-push", /^/],
];
const RULES = PUBLISHERS.map(([programs, action]) => ({ programs: programs.split(" "), action }));

const nameProgram = (word: string) =>
  word
    .replace(/^.*[\\/]/, "")
    .replace(/\.(exe|cmd|bat)$|(?<=.)@[^/]*$/i, "")
    .toLowerCase();

/** Whether a command publishes, by its words without quotes. */
export function publishes([program = "", ...args]: string[]): boolean {
  const name = nameProgram(program);
  const rules = RULES.filter(({ programs }) => programs.includes(name));
  if (rules.length === 0 || args.includes("--help")) return false;
  if (/^(docker|podman)$/.test(name) && args.some((word) => /^--push\b|\bpush=true/.test(word))) return true;
  // A word after an option may be its value, as in `git -C app push`, so the subcommand may come after it.
  for (const [index, word] of [...args, ""].entries()) {
    if (word.startsWith("-")) continue;
    const action = args
      .slice(index)
      .filter((other) => !other.startsWith("-"))
      .join(" ");
    if (rules.some((rule) => rule.action.test(action))) return true;
    if (!args[index - 1]?.startsWith("-")) break;
  }
  return false;
}

/** For text that is not parsed, such as a script or inline code: each run of words that could be a command. */
export function listPossibleCommands(text: string): string[][] {
  return text
    .replaceAll("\\\n", " ")
    .split(/[\n;&|]/)
    .filter((line) => !/^\s*(#|\/\/|echo [^$`]*$)/.test(line))
    .map((line) => line.split(/[\s"'`,()[\]]+/).filter(Boolean))
    .flatMap((words) => words.map((_, index) => words.slice(index, index + 12)));
}
