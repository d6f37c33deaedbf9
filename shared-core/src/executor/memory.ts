// What team memory and lessons add to a session.
import type { Instructions } from "../protocol/executor.ts";
import type { MemoryOptions } from "../tools/memory-tools.ts";
import { formatLesson, LESSONS_FILE, readLessons, searchLessons } from "../workspace/memory/lessons.ts";
import { readTeamMemory } from "../workspace/memory/team-memory.ts";
import type { Report } from "../workspace/project-file.ts";
import type { WorkspaceContext } from "./context.ts";
import type { EndedCall } from "./watched-call.ts";

const REMINDERS = 3;

export function toMemoryOptions({
  paths,
  frontend,
  redactor,
  configuration,
}: WorkspaceContext): MemoryOptions {
  const settings = () => configuration().settings.memory;
  return {
    paths,
    buffers: frontend.buffers,
    settings,
    // A placeholder means nothing to a teammate, and must not reach the disk.
    scrub: (text) => redactor.hide(text, settings().redactSecrets).replace(/\[REDACTED:\w+\]/g, "[secret]"),
  };
}

/** Team memory, then as many of the newest lessons as `maxPromptChars` leaves room for. */
export function describeMemory({ paths, configuration }: WorkspaceContext, report: Report): Instructions[] {
  const { maxPromptChars, lessonsEnabled } = configuration().settings.memory;
  const lines = lessonsEnabled ? readLessons(paths, report).map(formatLesson).reverse() : [];
  const reserved = Math.min(lines.join("\n").length + 1, maxPromptChars / 3);
  const documents = readTeamMemory(paths, maxPromptChars - (lines.length > 0 ? reserved : 0), report);
  if (lines.length === 0) return documents;
  let room = documents.reduce((left, { text }) => left - text.length, maxPromptChars);
  const shown = lines.filter((line) => (room -= line.length + 1) >= 0);
  const rest =
    lines.length > shown.length
      ? [`${lines.length - shown.length} more can be found with lesson_memory.`]
      : [];
  return [...documents, { source: `.stemcode/${LESSONS_FILE}`, text: [...shown, ...rest].join("\n") }];
}

/** Shows the model the lessons that match a failure, and suggests a new one when a failing command starts to pass. */
export function createFailureObserver({ paths }: WorkspaceContext): (call: EndedCall) => string[] {
  const unexplained = new Set<string>();
  const reminded = new Set<string>();
  return ({ request, effects, status, text }) => {
    const line = effects.find((effect) => effect.kind === "command")?.plan.line;
    if (status === "done" && line !== undefined && unexplained.delete(line))
      return [
        "[This command failed earlier. If the cause will recur in this project, save it with lesson_memory.]",
      ];
    if (status !== "failed") return [];
    const failure = `${line ?? request.name} ${text.slice(-2_000)}`;
    const fitting = readLessons(paths, () => {}).filter(({ trigger }) => {
      // Most of the trigger's own words, so that a common word alone brings up nothing.
      const words = trigger.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? [];
      return words.filter((word) => failure.toLowerCase().includes(word)).length > words.length / 2;
    });
    if (fitting.length === 0 && line !== undefined) unexplained.add(line);
    const isNew = (key: string) => !reminded.has(key) && reminded.add(key);
    return searchLessons(fitting, failure)
      .slice(0, REMINDERS)
      .filter(({ id }) => isNew(`${request.turnId} ${request.agentId} ${id}`))
      .map((lesson) => `A lesson that may apply: ${formatLesson(lesson)}`);
  };
}
