// `lessons.jsonl` has one lesson a line, so that a team's additions merge in git.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { StemError } from "../../base/errors.ts";
import type { PathPolicy } from "../path-policy.ts";
import { readProjectText, type Report } from "../project-file.ts";
import { rankByWords } from "../rank-by-words.ts";

export const LESSONS_FILE = "memory/lessons.jsonl";
const FIELD_CHARACTERS = 1_000;

const stored = z.looseObject({
  version: z.literal(1).default(1),
  id: z.string().optional(),
  trigger: z.string(),
  problem: z.string(),
  lesson: z.string(),
});

export interface LessonText {
  trigger: string;
  problem: string;
  lesson: string;
}

export interface Lesson extends LessonText {
  id: string;
  /** As it stands in the file. */
  line: string;
}

/** One line of the file changes. Without `from` it is added, and without `to` removed. */
export interface LessonChange {
  id: string;
  from?: string;
  to?: string;
}

/** Oldest first. A line that cannot be read is reported, and stays in the file. */
export function readLessons(paths: PathPolicy, report: Report): Lesson[] {
  const lines =
    readProjectText(paths, join(paths.root, ".stemcode", LESSONS_FILE), report)?.split("\n") ?? [];
  return lines.flatMap((line, index) => {
    if (!line.trim()) return [];
    try {
      const { id = String(index + 1), trigger, problem, lesson } = stored.parse(JSON.parse(line));
      return { id, trigger, problem, lesson, line: line.trim() };
    } catch {
      report(
        `Line ${index + 1} of .stemcode/${LESSONS_FILE} is skipped: it is not a version 1 lesson with trigger, problem and lesson.`,
      );
      return [];
    }
  });
}

export function formatLesson({ id, trigger, problem, lesson }: Lesson): string {
  return `[${id}] When: ${trigger} | Problem: ${problem} | Lesson: ${lesson}`;
}

export function searchLessons(lessons: Lesson[], query: string): Lesson[] {
  return rankByWords(lessons, query, ({ trigger, problem, lesson }) => ({
    title: trigger,
    body: `${problem} ${lesson}`,
  }));
}

function findLesson(lessons: Lesson[], id: string): Lesson {
  const found = lessons.find((lesson) => lesson.id.toLowerCase() === id.toLowerCase());
  if (!found) throw new StemError("usage", `There is no lesson "${id}". List them to see their ids.`);
  return found;
}

function check(text: Partial<LessonText>): LessonText {
  const [trigger, problem, lesson] = [text.trigger, text.problem, text.lesson].map((field) =>
    field?.replace(/\s+/g, " ").trim(),
  );
  if (!trigger || !problem || !lesson)
    throw new StemError("usage", "A lesson needs a trigger, a problem and the lesson itself.");
  if ([trigger, problem, lesson].some((field) => field.length > FIELD_CHARACTERS))
    throw new StemError(
      "too_large",
      `Each part of a lesson may have ${FIELD_CHARACTERS} characters. Shorten it.`,
    );
  return { trigger, problem, lesson };
}

/** Applies `scrub` to each part. Once a lesson is JSON, escapes could hide a secret from it. */
export function scrubLesson(
  { trigger = "", problem = "", lesson = "" }: Partial<LessonText>,
  scrub: (text: string) => string,
): LessonText {
  return { trigger: scrub(trigger), problem: scrub(problem), lesson: scrub(lesson) };
}

export function planSave(lessons: Lesson[], given: Partial<LessonText>, maxEntries: number): LessonChange {
  const text = check(given);
  const same = lessons.find(({ trigger, lesson }) => trigger === text.trigger && lesson === text.lesson);
  if (same) throw new StemError("refused", `That is already saved, as lesson ${same.id}.`);
  if (lessons.length >= maxEntries)
    throw new StemError(
      "refused",
      `There are ${lessons.length} lessons, and memory.maxEntries is ${maxEntries}. Delete one, or raise it.`,
    );
  const id = randomBytes(3).toString("hex");
  return { id, to: JSON.stringify({ version: 1, id, ...text, savedAt: new Date().toISOString() }) };
}

/** Parts that are left out stay as they are. */
export function planEdit(lessons: Lesson[], wanted: string, given: Partial<LessonText>): LessonChange {
  const { id, line, ...old } = findLesson(lessons, wanted);
  const text = check({
    trigger: given.trigger || old.trigger,
    problem: given.problem || old.problem,
    lesson: given.lesson || old.lesson,
  });
  return { id, from: line, to: JSON.stringify({ ...stored.parse(JSON.parse(line)), ...text }) };
}

export function planDelete(lessons: Lesson[], wanted: string): LessonChange {
  const { id, line } = findLesson(lessons, wanted);
  return { id, from: line };
}

/** The edit that makes a change to the file's text, which has LF endings. */
export function toEdit(
  text: string,
  { from, to }: LessonChange,
): { start: number; end: number; text: string } {
  if (from === undefined)
    return { start: text.length, end: text.length, text: `${/[^\n]$/.test(text) ? "\n" : ""}${to}\n` };
  const start = text.indexOf(from);
  if (start < 0)
    throw new StemError(
      "refused",
      `.stemcode/${LESSONS_FILE} has changed meanwhile. Save it, and try again.`,
    );
  const end = start + from.length;
  return to === undefined
    ? { start, end: text[end] === "\n" ? end + 1 : end, text: "" }
    : { start, end, text: to };
}
