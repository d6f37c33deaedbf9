import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readSmallFile } from "../../system/look-up.ts";
import { findRepository } from "../../workspace/git/repository.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import { SECRET_NAMES, TEMPLATE_NAMES } from "../../workspace/secret-files.ts";
import type { CommandPlan } from "../command-plan.ts";
import { listGitSettings } from "./git-places.ts";
import { findUserHome } from "./layout.ts";

const CREDENTIAL_NAME = /^(?!GIT_CONFIG_KEY_).*(KEY|TOKEN|SECRET|PASSW|CREDENTIAL)/i;

/** The environment of a command that runs without approval, and so gets no credentials. */
export function dropCredentials(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !CREDENTIAL_NAME.test(name)));
}

/**
 * Whether git should conceal files for this command. Not for every one: a hook that scans a commit for secrets has to
 * see them, and a patch that is saved or applied has to be whole. The redactor still takes them out of any output.
 */
export function showsFilesThroughGit({ confinement, git, parts, line }: CommandPlan): boolean {
  if (git === "none" || confinement === "inspect") return git !== "none";
  const has = (pattern: RegExp) => parts.some(({ words }) => pattern.test(words.join(" ")));
  const makesPatch = has(/^(git .*\b(apply|am)|patch)( |$)/) || /\.(patch|diff)\b/.test(line);
  return (
    !makesPatch &&
    has(
      /^git( -\S+( [^-\s]\S*)?)* (diff\S*|show|log|grep|whatchanged|reflog|range-diff|stash (show|list))( |$)/,
    )
  );
}

/** The attributes file that ours takes the place of. It can set line endings and filters, which `git add` needs. */
function readOwnAttributes(paths: PathPolicy, env: NodeJS.ProcessEnv): string {
  const home = findUserHome(env);
  const repository = findRepository(paths.root);
  const settings = [
    ...listGitSettings(home, env),
    ...(repository ? [join(repository.commonDir, "config")] : []),
  ];
  const named = settings
    .map((file) => /^\s*attributesfile\s*=\s*"?([^"#;\r\n]*[^"#;\s])/im.exec(readSmallFile(file))?.[1])
    .findLast(Boolean);
  const usual = join(env.XDG_CONFIG_HOME ?? join(home, ".config"), "git/attributes");
  const path = named
    ? resolve(
        repository?.top ?? paths.root,
        named.replace(/^~(?=\/)/, () => home),
      )
    : usual;
  // The command can read our copy, so a repository must not get a secret or outside file into it by naming one.
  return readSmallFile(path)
    .split("\n")
    .filter((line) =>
      /^\S+\s.*\b(text|eol|filter|merge|diff|binary|ident|working-tree-encoding)\b/.test(line),
    )
    .join("\n");
}

/**
 * Has git treat secret and hidden files as binary, through an attributes file written at `file`. A mask cannot
 * do that: git would show the masked file as changed, and print its committed content.
 */
export function concealFromGit(file: string, paths: PathPolicy, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const hiding = paths
    .listHiding()
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith("#"));
  const lines = [
    readOwnAttributes(paths, env),
    ...SECRET_NAMES.map((name) => `${JSON.stringify(name)} -diff`),
    ...TEMPLATE_NAMES.map((name) => `${name} !diff`),
    ...hiding.flatMap((line) => {
      // Unlike in an ignore file, a pattern for a folder does not cover what is in it.
      const pattern = line.replace(/^[!/]+|\/$/g, "");
      const state = line.startsWith("!") ? "!diff" : "-diff";
      return [`**/${pattern}`, `**/${pattern}/**`].map((glob) => `${JSON.stringify(glob)} ${state}`);
    }),
  ];
  const text = `${lines.join("\n")}\n`;
  mkdirSync(dirname(file), { recursive: true });
  // A command that runs beside this one would find the file empty for a moment.
  if (readSmallFile(file) !== text) writeFileSync(file, text);
  const settings = { "core.attributesFile": file, "core.fsmonitor": "" };
  return { ...addGitSettings(env, settings), GIT_OPTIONAL_LOCKS: "0" };
}

/** The variables that give git these settings, after any that `env` already gives. */
export function addGitSettings(env: NodeJS.ProcessEnv, settings: Record<string, string>): NodeJS.ProcessEnv {
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  const variables = Object.entries(settings).flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${count + index}`, key],
    [`GIT_CONFIG_VALUE_${count + index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(count + Object.keys(settings).length) };
}
