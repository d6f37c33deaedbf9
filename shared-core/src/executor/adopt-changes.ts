// Another body's changes on their way into this workspace: policy, approval, journal. They come from a stranger.
import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { writeAtomic } from "../system/atomic-write.ts";
import type { Adoption, Handover } from "../protocol/handover.ts";
import { messageOf } from "../base/errors.ts";
import type { AgentLimits } from "../protocol/executor.ts";
import { formatSize } from "../base/limits.ts";
import { listNames } from "../base/list-names.ts";
import { escapeMarkdown, markdownContent } from "../protocol/markdown.ts";
import { makeVisible } from "../base/visible-text.ts";
import { countOf } from "../tools/file-access.ts";
import { createFileStore } from "../workspace/file-store.ts";
import { findGuard } from "../workspace/guarded-paths.ts";
import { type Content, EXECUTABLE, isEqual, LINK } from "../workspace/handover/content.ts";
import type { Ledger } from "../workspace/handover/ledger.ts";
import { type Arrival, type ImportPlan, planImport } from "../workspace/handover/plan-import.ts";
import { listTouched, writeArrivals } from "../workspace/handover/write-arrivals.ts";
import { listRows } from "../workspace/journal/report.ts";
import { digest, PRIVATE_FILE } from "../workspace/journal/storage.ts";
import { prepareForDisplay } from "./bound.ts";
import type { Services } from "./services.ts";

export interface Offer {
  turnId: string;
  handover: Handover;
  from: string;
  ledger: Ledger;
  /** Where a patch that is not applied in full is kept. */
  folder: string;
  /** With nobody to ask, it is applied. */
  inCloud: boolean;
}

const LIMITS: AgentLimits = { profile: "handover", editMode: "allowEdits", shellMode: "default" };

/** The question has to fit in one message, however its characters are escaped. */
const SHOWN_CHARACTERS = 4 * 1024 * 1024;

/** On one line. Titles, reasons and the outcome are plain text; only the question's content is Markdown. */
const show = (text: string) => makeVisible(text).replace(/\s+/g, " ");
const showInMarkdown = (text: string) => escapeMarkdown(makeVisible(text));
const showNames = (arrivals: Arrival[]) =>
  listNames(
    arrivals.map(({ name }) => show(name)),
    20,
  );

const listSkipped = (skipped: ImportPlan["skipped"], format = show) =>
  listRows([...skipped].map(([name, reason]) => `${format(name)}: ${format(reason)}`));

export async function adoptChanges(services: Services, offer: Offer, signal: AbortSignal): Promise<Adoption> {
  const { paths } = services;
  const { turnId, handover, ledger } = offer;
  const from = show(offer.from.slice(0, 100));
  const findRefusal = (path: string, kind: "write" | "delete") => checkPolicy(services, path, kind, signal);
  let plan: ImportPlan;
  try {
    plan = await planImport(handover, { paths, ledger, findRefusal }, signal);
  } catch (error) {
    signal.throwIfAborted();
    return {
      status: "failed",
      message: `The patch from ${from} cannot be used: ${messageOf(error)}. Nothing was changed.`,
    };
  }
  const { arrivals, skipped } = plan;
  const changes = arrivals.filter(({ before, after }) => !isEqual(before, after));
  // Which files are in conflict, or the same already, says what this machine holds. The server gets that only by a yes.
  const needsYes = changes.length > 0 || (skipped.size + arrivals.length > 0 && !offer.inCloud);
  if (needsYes && !(await approve(services, { ...offer, from }, changes, skipped, signal)))
    return {
      status: "declined",
      message: `The changes from ${from} were not applied. ${await describeKept(offer)}`,
    };

  const effects = listTouched(paths.root, changes).map((path) => ({ kind: "write" as const, path }));
  const failures = await services.record(turnId, effects, () => writeArrivals(paths.root, changes));
  await services.journal.noteFinished(turnId);
  for (const [name, reason] of failures) skipped.set(name, reason);
  for (const { name, stamps, theirs } of arrivals) if (!failures.has(name)) ledger.add(name, stamps, theirs);
  if (handover.base) ledger.setBase(handover.base);

  const written = changes.filter(({ name }) => !failures.has(name));
  const applied =
    written.length > 0 && `Applied the changes from ${from} to ${showNames(written)}. /undo takes them back.`;
  if (skipped.size === 0)
    return { status: "applied", message: applied || `There is nothing new from ${from}.` };

  const parts = [
    applied,
    `These changes from ${from} were not applied:`,
    listSkipped(skipped),
    await describeKept(offer),
  ];
  return { status: applied ? "applied" : "failed", message: parts.filter(Boolean).join("\n\n") };
}

async function checkPolicy(
  { paths, policy, frontend }: Services,
  path: string,
  kind: "write" | "delete",
  signal: AbortSignal,
): Promise<string | undefined> {
  const verdict = policy.judge({
    tool: "apply_patch",
    tag: "edit",
    effects: [{ kind, path }],
    limits: LIMITS,
  });
  if (verdict.mode === "deny") return verdict.reason;
  const file = await (frontend.buffers && createFileStore(paths, frontend.buffers))
    ?.open(path, signal)
    .catch(() => {});
  return file?.unsaved && "it has unsaved changes in the editor";
}

async function approve(
  { paths, frontend, redactor }: Services,
  offer: Offer,
  changes: Arrival[],
  skipped: ImportPlan["skipped"],
  signal: AbortSignal,
): Promise<boolean> {
  const { turnId, from, inCloud } = offer;
  if (!frontend.attended) return inCloud;
  const content =
    skipped.size > 0
      ? [markdownContent(`These will be left alone:\n\n${listSkipped(skipped, showInMarkdown)}`)]
      : [];
  if (changes.length + skipped.size === 0) content.push(markdownContent("The files here already hold them."));
  const unshown: string[] = [];
  let room = SHOWN_CHARACTERS;
  for (const change of changes) {
    redactor.lookNear(change.path);
    const shown = prepareForDisplay(redactor.redactAll(preview(change)));
    const size = JSON.stringify(shown).length;
    if (size > room) {
      unshown.push(showInMarkdown(change.name));
      continue;
    }
    room -= size;
    content.push(...shown);
  }
  if (unshown.length > 0)
    content.unshift(
      markdownContent(`Too much to show: ${unshown.join(", ")}. Read \`${await keepPatch(offer)}\`.`),
    );
  const guarded = changes.filter(({ path }) => findGuard(paths, path));
  const warning =
    guarded.length > 0 ? ` These govern the agent or run by themselves: ${showNames(guarded)}.` : "";
  const [title, reason] =
    changes.length > 0
      ? [
          `Apply the changes from ${from} to ${countOf(changes.length, "file")}`,
          `The session has moved here, and these changes were made elsewhere.${warning}`,
        ]
      : [
          `Tell the session why the changes from ${from} are not applied`,
          "The session has moved here. No file will change.",
        ];
  const view = { title, kind: "edit" as const, locations: changes.map(({ path }) => ({ path })), content };
  const { answer } = await frontend.approve(
    { callId: `${turnId}-handover`, view, reason, canPreview: false },
    signal,
  );
  signal.throwIfAborted();
  return answer === "once" || answer === "always";
}

/** The step from the file as it is here to what will be written, and in words whatever a diff does not show. */
function preview({ name, path, before, after }: Arrival): ToolCallContent[] {
  const isText = (side: Content) => !side || (side.mode !== LINK && !side.bytes.includes(0));
  // Any byte is a character in latin1, so no difference is lost.
  const encoding = [before, after].every((side) => !side || isUtf8(side.bytes)) ? "utf8" : "latin1";
  const textOf = (side: Content) => (isText(side) ? side?.bytes.toString(encoding) : undefined);
  const describe = (side: Content) => {
    if (side?.mode === LINK) return `a link to ${showInMarkdown(side.bytes.toString())}`;
    const kind = `${side?.mode === EXECUTABLE ? "an executable" : "a"} ${isText(side) ? "text" : "binary"} file`;
    return side ? `${kind} of ${formatSize(side.bytes.length)}` : "absent";
  };
  const [oldText = null, newText = ""] = [textOf(before), textOf(after)];
  const diff: ToolCallContent[] =
    (oldText ?? "") === newText ? [] : [{ type: "diff", path, oldText, newText }];
  const isPlain =
    diff.length > 0 && isText(before) && isText(after) && after?.mode === (before?.mode ?? "100644");
  return isPlain
    ? diff
    : [
        markdownContent(`${showInMarkdown(name)}: was ${describe(before)}, will be ${describe(after)}.`),
        ...diff,
      ];
}

async function keepPatch({ handover, folder }: Offer): Promise<string> {
  const path = join(folder, `${digest(handover.patch).slice(0, 12)}.patch`);
  await writeAtomic(path, Buffer.from(handover.patch, "base64"), { mode: PRIVATE_FILE });
  return path;
}

async function describeKept(offer: Offer): Promise<string> {
  const kept = offer.handover.patch && ` The whole patch is in \`${await keepPatch(offer)}\`.`;
  return `They are offered again at the next move.${kept}`;
}
