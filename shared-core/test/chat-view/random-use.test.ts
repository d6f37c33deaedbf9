// Draws a user's actions, and after each one checks what the view claims against the disk and the log.
// The agent marks lines that are far apart, each once, so a mark on disk says whether one hunk is there.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { calls, edit, say } from "../../../acp-server/test/support/scripted-provider.ts";
import { createWorld } from "../../../acp-server/test/support/world.ts";
import { rewind } from "../../src/chat-view/model/rewind.ts";
import { textOf } from "../../src/protocol/transcript-items.ts";
import { pathTo } from "../../src/session/conversation.ts";
import { openModel } from "./support/model-host.ts";

const SEEDS = process.env.SEEDS?.split(",").map(Number) ?? [1, 2];
const STEPS = 45;
const FILES = ["a.txt", "b.txt"];
const PLACES = 60;
const CUT_OFF = "StemCode restarted, which ended this turn.";

const place = (at: number) => `place ${at};`;
const original = Array.from({ length: PLACES }, (_, at) =>
  [place(at), ...Array.from({ length: 8 }, (__, line) => `filler ${at}.${line}`), ""].join("\n"),
).join("");

interface Mark {
  turnId?: string;
  file: string;
  text: string;
  /** The user has written over its line. */
  isOverwritten?: boolean;
}

async function play(seed: number, history: string[]) {
  const draw = (count: number) => Math.floor(((seed = (seed * 48271 + 11) % 2147483647) / 7) % count);
  const pick = <T>(list: T[]): T | undefined => list[draw(list.length || 1)];
  const world = await createWorld({
    files: Object.fromEntries(FILES.map((file) => [file, original])),
    settings: { Application: { Permissions: { file_write: "Allow" } } },
  });
  const host = await openModel(world);
  const marks: Mark[] = [];
  const typed: { file: string; text: string }[] = [];
  /** What the conversation should show: each message, and how its turn ended. */
  let messages: { text: string; ending?: string }[] = [];
  let places = 0;

  const items = () => host.chat.session!.transcript.items.filter((item) => !item.withdrawn);
  const inEditor = (file: string) => host.buffers.get(world.path(file)) ?? world.read(file);
  const onDisk = () => marks.filter(({ file, text }) => world.read(file).includes(text));
  const cards = () =>
    [...new Set(items().map(({ turnId }) => turnId)), undefined]
      .filter((turnId, at, all) => turnId || at === all.length - 1)
      .flatMap((turnId) => host.chat.review!.cardsAfter(turnId).map(({ turn }) => turn));

  /** Every card, file and hunk on show, with the marks that it stands for. */
  async function listParts() {
    const parts: { ids: any; shown: any; marks: Mark[] }[] = [];
    for (const turn of cards()) {
      const { turnId } = turn;
      const ofTurn = marks.filter((mark) => mark.turnId === turnId);
      parts.push({ ids: { turnId }, shown: turn, marks: ofTurn });
      for (const file of turn.files) {
        const { path } = file;
        const ofFile = ofTurn.filter((mark) => world.path(mark.file) === path);
        parts.push({ ids: { turnId, path }, shown: file, marks: ofFile });
        const { hunks, newText, remainingText = newText } = await host.chat.review!.read(turnId, path);
        for (const hunk of hunks) {
          const own = ofFile.filter(({ text }) => hunk.lines.includes(`+${text}`));
          assert.equal(own.length, 1);
          assert.equal(
            remainingText!.includes(own[0].text),
            hunk.state !== "reverted",
            "the diff that opens",
          );
          parts.push({ ids: { turnId, path, hunkId: hunk.id }, shown: hunk, marks: own });
        }
      }
    }
    return parts;
  }

  async function turn(ending: "answer" | "stop" | "close" | "crash" | "retry") {
    const text = `Message ${history.length}`;
    const made: Mark[] = [];
    const edits = Array.from({ length: 1 + draw(3) }, () => {
      const [file, at] = [pick(FILES)!, places++];
      made.push({ file, text: `agent ${at};` });
      const [{ name, args }] = edit(file, place(at), `agent ${at};`).calls!;
      return [name, args] as [string, unknown];
    });
    const answers = ending === "answer" || ending === "retry";
    if (ending === "retry") {
      world.provider.reply({ status: 401 });
      host.chat.outbox.send(text);
      await host.until(() => items().at(-1)?.type === "error" && !host.chat.outbox.busy);
    }
    world.provider.reply(
      calls(...edits),
      answers ? say("Done.") : { text: `Hanging ${text}`, fault: "hang" },
    );
    host.chat.outbox.send(text);
    const turnId = (await host.until(() => host.chat.session!.turn)).id;
    marks.push(...made.map((mark) => ({ ...mark, turnId })));
    messages.push({ text, ending: answers ? undefined : ending === "stop" ? "stopped" : CUT_OFF });
    if (!answers) await host.until(() => (items().at(-1) as any).text === `Hanging ${text}`);
    if (ending === "stop") host.chat.outbox.stop();
    else if (!answers) await host.reload({ crash: ending === "crash" });
    await host.untilIdle();
    assert.equal(JSON.stringify(world.provider.requests.at(-1)).split(`${text}"`).length, 2, "sent once");
  }

  async function press(decision: "undo" | "revert" | "redo" | "keep") {
    const offered = (await listParts()).filter(({ ids, shown }) => {
      if (decision === "redo") return shown.canRedo;
      if (decision === "undo") return shown === host.chat.review!.undoable;
      return ids.path ? shown.state === "pending" : shown.files.some(({ state }) => state === "pending");
    });
    const part = pick(offered);
    if (!part) return;
    history.push(`  ${part.marks.map(({ text }) => text).join(" ")} by ${Object.keys(part.ids).at(-1)}`);
    const before = onDisk();
    await host.chat.review!.decide({ ...part.ids, decision });
    const after = onDisk();
    const changed = marks.filter((mark) => before.includes(mark) !== after.includes(mark));
    assert.deepEqual(
      changed.filter((mark) => !part.marks.includes(mark)),
      [],
      "only its own changes move",
    );
    const { question } = host.chat.review!;
    if (question) {
      assert.ok(
        part.marks.some(({ isOverwritten }) => isOverwritten),
        question.message,
      );
      assert.doesNotMatch(JSON.stringify([question.message, question.choices]), /\/(undo|redo)/);
      host.chat.review!.dismissQuestion();
    } else if (decision === "keep") assert.deepEqual(changed, []);
    else if (decision === "redo") assert.ok(after.length > before.length, "a Redo puts something back");
    else
      assert.deepEqual(
        part.marks.filter((mark) => after.includes(mark)),
        [],
      );
  }

  async function goBack() {
    const user = pick(items().filter((item) => item.type === "user"));
    if (!user) return;
    const scope = pick(["both", "files", "conversation"] as const)!;
    const text = user.content.map(textOf).join("");
    history.push(`  ${scope} to before ${text}`);
    let isDone = false;
    void rewind(host.chat, { turnId: user.turnId!, scope }).then(
      () => ((isDone = true), host.chat.changed()),
    );
    await host.until(() => isDone || host.chat.requests.length > 0);
    const [question] = host.chat.requests;
    if (question?.type === "question") question.answer({ chosen: ["skip"] });
    await host.until(() => isDone);
    await host.untilIdle();
    if (scope === "files") return;
    messages = messages.slice(
      0,
      messages.findIndex((message) => message.text === text),
    );
    assert.equal(host.chat.outbox.draft.text, text);
    host.chat.outbox.edit({ text: "", attachments: [] });
  }

  function type(isSaved: boolean) {
    const mark = draw(3) === 0 ? pick(onDisk().filter(({ isOverwritten }) => !isOverwritten)) : undefined;
    const [file, old] = mark ? [mark.file, mark.text] : [pick(FILES)!, place(places++)];
    const text = `user ${history.length};`;
    if (mark) mark.isOverwritten = true;
    typed.push({ file, text });
    host.buffers.set(world.path(file), inEditor(file).replace(old, text));
    if (!isSaved && !mark) return;
    world.write(file, inEditor(file));
    host.buffers.delete(world.path(file));
  }

  async function switchAwayAndBack() {
    const { id, hasHistory } = host.chat.session!;
    if (!hasHistory) return;
    await host.chat.switchTo({});
    assert.deepEqual([items().filter(({ type }) => type !== "notice"), cards()], [[], []]);
    await host.chat.switchTo({ id });
    await host.untilIdle();
  }

  function readLoggedMessages() {
    const { id } = host.chat.session!;
    const name = readdirSync(world.home, { recursive: true, encoding: "utf8" }).find((path) =>
      path.endsWith(`${id}.jsonl`),
    );
    const lines = name ? readFileSync(join(world.home, name), "utf8").trim().split("\n").slice(1) : [];
    const entries = lines.map((line) => JSON.parse(line));
    return pathTo(entries, entries.at(-1)?.id ?? null).flatMap((entry) =>
      entry.type === "user" ? entry.prompt.map(textOf) : [],
    );
  }

  async function check() {
    // A round trip, after which every notification has arrived.
    await host.chat.session!.call("_stemcode/changes/list", {});
    const parts = await listParts();
    const present = onDisk();
    for (const mark of present)
      assert.ok(
        parts.some(({ ids, marks: own }) => ids.hunkId && own[0] === mark),
        `${mark.text} has a card`,
      );
    for (const { ids, shown, marks: own } of parts.filter(({ ids }) => ids.path)) {
      const isGone = own.every((mark) => !present.includes(mark) && !mark.isOverwritten);
      assert.equal(shown.state === "reverted", isGone, `the state of ${JSON.stringify(ids)}`);
    }
    for (const { file, text } of typed) assert.ok(inEditor(file).includes(text), `${text} is not lost`);
    for (const { file, text, isOverwritten } of marks)
      if (!isOverwritten)
        assert.equal(inEditor(file).includes(text), world.read(file).includes(text), "the editor");

    const shown = items().flatMap((item) => {
      if (item.type === "user") return item.content.map(textOf);
      return item.type === "stopped" ? (item.reason ?? "stopped") : item.type === "error" ? item.message : [];
    });
    assert.deepEqual(
      shown,
      messages.flatMap(({ text, ending }) => (ending ? [text, ending] : text)),
    );
    assert.deepEqual(
      readLoggedMessages(),
      messages.map(({ text }) => text),
    );
  }

  const actions: [name: string, weight: number, run: () => unknown][] = [
    ["send", 5, () => turn("answer")],
    ["stop", 1, () => turn("stop")],
    ["retry", 1, () => turn("retry")],
    ["reload in a turn", 1, () => turn(pick(["close", "crash"] as const)!)],
    ["undo", 4, () => press("undo")],
    ["revert", 6, () => press("revert")],
    ["redo", 7, () => press("redo")],
    ["keep", 1, () => press("keep")],
    ["rewind", 2, goBack],
    ["switch", 1, switchAwayAndBack],
    ["reload", 1, () => host.reload()],
    ["save", 2, () => type(true)],
    ["type", 2, () => type(false)],
  ];
  const weighted = actions.flatMap((action) => Array<typeof action>(action[1]).fill(action));
  for (let step = 0; step < STEPS && places < PLACES - 3; step++) {
    const [name, , run] = step < 2 ? actions[0] : pick(weighted)!;
    history.push(name);
    await run();
    await check();
  }
}

describe("chat view: random use", () => {
  for (const seed of SEEDS) {
    it(`claims only what the disk and the log bear out (seed ${seed})`, async () => {
      const history: string[] = [];
      await play(seed, history).catch((error) => {
        error.message += `\nAfter:\n${history.join("\n")}`;
        throw error;
      });
    });
  }
});
