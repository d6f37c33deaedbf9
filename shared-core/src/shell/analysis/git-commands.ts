import { hasOption, listOperands, mayBeOption, oneOf, skipOptions } from "../syntax/arguments.ts";
import type { Word } from "../syntax/script.ts";
import type { Inspection } from "./inspection.ts";

/** A git command, read past the options that come before its subcommand. */
export interface GitCommand {
  subcommand: string;
  args: Word[];
  /** The folders of its `-C` options. */
  folders: Word[];
  /** False when an option or an expansion may make it run something else. */
  predictable: boolean;
  effect: "read" | "write" | "checkout";
  inspection?: Inspection;
  destroys?: string;
}

const showsContent = oneOf("diff log show blame grep shortlog diff-tree whatchanged");
const showsNames = oneOf(`status ls-files ls-tree rev-parse rev-list describe merge-base show-ref for-each-ref
  check-ignore name-rev count-objects version`);
const onlyReads = oneOf("ls-remote cat-file archive format-patch help");
const checksOut = oneOf("checkout switch merge pull rebase cherry-pick revert stash reset restore bisect");
const hasRiskyOptions = oneOf("reset push checkout switch branch stash tag worktree");
const HARMLESS_GLOBAL =
  /^(--no-pager|-P|--no-optional-locks|(user\.(name|email)|color\.\w+|core\.quotepath)=.*)$/i;

export function readGitCommand(all: Word[]): GitCommand {
  const [first, ...args] = skipOptions(all, /^(-[Cc]|--(git-dir|work-tree|namespace|config-env))$/);
  const globals = first ? all.slice(0, all.indexOf(first)) : all;
  const folders = globals.filter((_, index) => globals[index - 1]?.text === "-C");
  const subcommand = first?.text ?? "";
  const predictable =
    first?.literal === true &&
    globals.every(
      (word) => /^-[Cc]$/.test(word.text) || folders.includes(word) || HARMLESS_GLOBAL.test(word.text),
    ) &&
    !(hasRiskyOptions(subcommand) && args.some(mayBeOption)) &&
    !(subcommand === "rebase" && hasOption(args, "x", "exec")) &&
    !/^(submodule foreach|bisect run)$/.test(`${subcommand} ${listOperands(args)[0]?.text}`);
  const inspection = inspectGit(subcommand, args);
  return {
    subcommand,
    args,
    folders,
    predictable,
    effect:
      inspection || onlyReads(subcommand) || !first ? "read" : checksOut(subcommand) ? "checkout" : "write",
    inspection: predictable ? inspection : undefined,
    destroys: findLoss(subcommand, args),
  };
}

/** The files that a command prints from history, as `git cat-file -p HEAD:.env` does. */
export function listShownFiles({ subcommand, args }: GitCommand): Word[] {
  const named = /^(show|cat-file|diff)$/.test(subcommand) ? listOperands(args) : [];
  return named.flatMap((word) =>
    /:[^!^(]/.test(word.text) ? { ...word, text: word.text.replace(/^.*:/, "") } : [],
  );
}

function inspectGit(subcommand: string, args: Word[]): Inspection | undefined {
  const has = (letters: string, ...names: string[]) => hasOption(args, letters, ...names);
  const operands = listOperands(args);
  const action = operands[0]?.text;
  const only = (condition: boolean): Inspection | undefined =>
    condition ? { access: "list", files: [], roams: args.some(mayBeOption) } : undefined;

  if (showsNames(subcommand)) return only(!has("", "output"));
  if (showsContent(subcommand)) {
    // The first three write or run something. The rest print files that are marked as not to be shown.
    if (has("O", "output", "ext-diff", "open-files-in-pager", "text", "binary", "contents")) return undefined;
    if (args.some((word) => /^-[a-zEFPI]*a/.test(word.text))) return undefined;
    const valued = subcommand === "grep" ? /^-[eABCm]$/ : /^(-[SG]|--grep)$/;
    const named = listOperands(args, valued).slice(subcommand === "grep" && !has("e") ? 1 : 0);
    // `HEAD:.env` and `-L1,9:.env` name a file as well.
    const files = [...named, ...args.filter((word) => word.text.startsWith("-L"))].map((word) => ({
      ...word,
      text: word.text.replace(/^(?![A-Za-z]:[\\/]).*:/, ""),
    }));
    return { access: "read", files, roams: has("f", "no-index", "untracked") || args.some(mayBeOption) };
  }
  switch (subcommand) {
    case "branch":
    case "tag": {
      const lists = has("l", "list", "contains", "merged", "no-merged", "points-at");
      const acts = has(
        "dDmMcCfu",
        "delete",
        "move",
        "copy",
        "force",
        "set-upstream-to",
        "unset-upstream",
        "edit-description",
      );
      return only(!acts && (lists || operands.length === 0));
    }
    case "remote":
      return only(action === undefined || action === "get-url");
    case "stash":
      return only(
        /^(list|show)$/.test(args[0]?.text ?? "") && !has("a", "output", "text", "binary", "ext-diff"),
      );
    case "worktree":
      return only(action === "list");
    case "submodule":
      return only(action === "status");
    case "reflog":
      return only((action === undefined || action === "show") && !has("", "output"));
    case "config":
      return only(
        !has("f", "file") &&
          (action === "get" ||
            args.some((word) => /^(--get(-all|-regexp)?|--list|-l)$/.test(word.text)) ||
            (args.length === 1 && /^\w+\./.test(action ?? ""))),
      );
    default:
      return undefined;
  }
}

function findLoss(subcommand: string, args: Word[]): string | undefined {
  const has = (letters: string, ...names: string[]) => hasOption(args, letters, ...names);
  const operands = listOperands(args).map((word) => word.text);
  const when = (condition: boolean, loss = "discards uncommitted work") => (condition ? loss : undefined);
  switch (subcommand) {
    case "restore":
      return has("S", "staged") && !has("W", "worktree") ? "discards what is staged" : when(true);
    case "clean":
    case "rm":
      return when(!has("", "dry-run", "cached") && args[0]?.text !== "-n", "deletes files");
    case "reset":
      return when(has("", "hard", "merge"));
    case "checkout":
      return when(
        has("fBp", "force", "ours", "theirs", "pathspec-from-file") ||
          args.some((word) => word.text === "--" || !word.literal) ||
          (!has("b") && operands.length > 1),
      );
    case "switch":
    case "checkout-index":
    case "submodule":
    case "mv":
      return when(has("fC", "force", "force-create", "discard-changes"));
    case "read-tree":
      return when(has("u"));
    case "worktree":
      return when(operands[0] === "remove" && has("f", "force"));
    case "stash":
      return when(operands[0] === "drop" || operands[0] === "clear", "discards stashed work");
    case "branch":
      return when(has("DMCf", "force"), "can discard commits");
    case "push":
      return when(
        has("fd", "force", "force-with-lease", "delete", "mirror", "prune") ||
          operands.some((text) => /^[+:]/.test(text)),
        "can discard commits on the remote",
      );
    case "reflog":
      return when(operands[0] === "expire" || operands[0] === "delete", "discards history");
    case "gc":
      return when(has("", "prune"), "discards history");
    case "prune":
    case "update-ref":
    case "filter-branch":
    case "filter-repo":
      return "can discard history";
    default:
      return undefined;
  }
}
