import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { findGuard } from "../../workspace/guarded-paths.ts";
import { isWithin } from "../../workspace/path-policy.ts";
import { ask, type Court, decide, findDenial, type Finding, type Matter, namesTool } from "./findings.ts";
import { isAbsolutePattern, matchesPath } from "./patterns.ts";

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

/** A path as a matter for the rules. They may name it by its category, or by the file tool that is at work. */
export function describeAccess(kind: "read" | "write" | "delete", path: string, court: Court): Matter {
  const { intent, paths } = court;
  const [verb, tag] =
    kind === "read" ? ["Reading", "read"] : [kind === "write" ? "Changing" : "Deleting", "edit"];
  const isOwn = intent.tag !== "bash" && (kind !== "read" || intent.tag !== "edit");
  const target = isFolder(path) ? `${path}/.` : path;
  return {
    action: `${verb} ${paths.display(path)}`,
    names: [`file_${kind}`, tag, ...(isOwn ? [intent.tool, intent.tag] : [])],
    // A pattern for what is in a folder also covers listing it.
    matches: (pattern, denying) =>
      matchesPath(target === path ? pattern : pattern.replace(/\/\**$/, ""), path, paths, denying),
    shortcut: `file_${kind}`,
  };
}

function refuseHidden(path: string, court: Court): Finding[] {
  if (!court.paths.classify(path, isFolder(path)).hidden) return [];
  return [
    {
      mode: "deny",
      reason: `${court.paths.display(path)} is hidden from the agent by .stemcodeignore or a rule.`,
    },
  ];
}

/** With `namesOnly`, the content of a secret file is not at stake. */
export function judgeRead(path: string, court: Court, namesOnly = false): Finding[] {
  const matter = describeAccess("read", path, court);
  const refusals = [...findDenial(matter, court), ...refuseHidden(path, court)];
  if (refusals.length > 0) return refusals;
  const shown = court.paths.display(path);
  const { inside, secret } = court.paths.classify(path, isFolder(path));
  if (secret && !namesOnly) {
    if (court.isSecretAllowed(path)) return [];
    const cure = `Add a rule that allows "read" for the pattern "${shown}" to Application.Permissions.rules.`;
    const grant = { key: `secret ${path}`, label: `reading ${shown}` };
    return ask({ reason: `${shown} may hold secrets.`, cure, needsPerson: true, grant }, court);
  }
  if (inside) return decide({ ...matter, grant: { key: "reads", label: "reads" } }, court);
  for (let folder = path; folder !== dirname(folder); folder = dirname(folder)) {
    if (court.isGranted(`reads in ${folder}`)) return [];
  }
  const folder = isFolder(path) ? path : dirname(path);
  const grant =
    folder === dirname(folder) ? undefined : { key: `reads in ${folder}`, label: `reads in ${folder}` };
  return decide({ ...matter, fallback: "Ask", reason: `${shown} is outside the workspace.`, grant }, court);
}

/** What the agent's limits and the deny rules have against a change, whatever makes it. */
export function refuseChange(kind: "write" | "delete", path: string, court: Court): Finding[] {
  const { paths, intent } = court;
  const { limits } = intent;
  const shown = paths.display(path);
  if (limits.editMode === "readOnly") {
    return [
      { mode: "deny", reason: `The ${limits.profile} profile is read-only, so it cannot change ${shown}.` },
    ];
  }
  const covers = (limit: string) =>
    limit.includes("*") ? matchesPath(limit, path, paths, false) : isWithin(paths.resolve(limit), path);
  if (limits.paths && !limits.paths.some(covers)) {
    return [
      {
        mode: "deny",
        reason: `This agent may change only ${limits.paths.join(", ") || "nothing"}, not ${shown}.`,
      },
    ];
  }
  return findDenial(describeAccess(kind, path, court), court);
}

export function judgeChange(kind: "write" | "delete", path: string, court: Court): Finding[] {
  const { paths } = court;
  const shown = paths.display(path);
  const { inside, git } = paths.classify(path);
  const refusals = [...refuseChange(kind, path, court), ...refuseHidden(path, court)];
  if (git) refusals.push({ mode: "deny", reason: `${shown} belongs to git. Use a git command instead.` });
  if (refusals.length > 0) return refusals;

  const matter = describeAccess(kind, path, court);
  if (
    isWithin(paths.home, path) &&
    !paths.roots.some((root) => isWithin(paths.home, root) && isWithin(root, path))
  ) {
    const cure = "Make this change yourself, or approve it in an interactive session.";
    return ask({ reason: `${shown} is in StemCode's own folder.`, cure, needsPerson: true }, court);
  }
  if (!inside) {
    const allowed = court.rules.some(
      (rule) =>
        rule.mode === "Allow" &&
        namesTool(rule, matter.names) &&
        rule.patterns.some((pattern) => isAbsolutePattern(pattern) && matter.matches(pattern, false)),
    );
    const cure = `Add a rule that allows "edit" for that absolute path to Application.Permissions.rules.`;
    if (!allowed)
      return ask({ reason: `${shown} is outside the workspace.`, cure, needsPerson: true }, court);
  }
  const guard = findGuard(paths, path);
  if (guard === "governing") return ask({ reason: `${shown} governs the agent or runs by itself.` }, court);
  if (guard === "memory") {
    const grant = kind === "write" ? { key: "memory", label: "changes to team memory" } : undefined;
    // Allowing edits does not allow these, since they steer every later session.
    const names = ["memory_write", "memory", ...(court.intent.tag === "memory" ? [court.intent.tool] : [])];
    return decide(
      {
        ...matter,
        names,
        shortcut: "memory_write",
        reason: `${shown} is team memory.`,
        grant,
        weighty: true,
      },
      court,
    );
  }
  if (kind === "delete")
    return decide(
      { ...matter, names: ["file_delete"], reason: `This deletes ${shown}.`, weighty: true },
      {
        ...court,
        rules: court.rules.filter((rule) => rule.mode !== "Allow" || rule.tools.includes("file_delete")),
      },
    );
  return decide({ ...matter, grant: { key: "edits", label: "edits" } }, court);
}
