import fc from "fast-check";
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterTest } from "../../acp-server/test/support/cleanup.ts";
import { createConversation, openConversation } from "../src/session/conversation.ts";
import { createFileStore, lockSession } from "../src/session/file-store.ts";
import { deriveMessages, textPart } from "../src/session/messages.ts";

const turns = fc.array(
  fc.record({ text: fc.string({ unit: "grapheme", maxLength: 12 }), calls: fc.nat(3), rewind: fc.boolean() }),
  { minLength: 1, maxLength: 4 },
);

async function writeSession(script) {
  const home = mkdtempSync(join(tmpdir(), "stemcode-log-"));
  afterTest(() => rmSync(home, { recursive: true }));
  const store = createFileStore(home);
  const conversation = await createConversation(store, "/project");
  for (const [turn, { text, calls: count, rewind }] of script.entries()) {
    const user = await conversation.append({
      type: "user",
      turnId: `t${turn}`,
      prompt: [],
      content: textPart(text),
    });
    const calls = Array.from({ length: count }, (_, index) => ({
      id: `c${turn}-${index}`,
      name: "tool",
      arguments: "{}",
    }));
    await conversation.append({
      type: "assistant",
      text,
      thought: "",
      calls,
      finish: "stop",
      provider: "p",
      model: "m",
    });
    // Together and out of order, as parallel calls end.
    await Promise.all(
      calls
        .toReversed()
        .map(({ id }) =>
          conversation.append({ type: "result", callId: id, status: "done", content: textPart(text) }),
        ),
    );
    if (rewind) await conversation.branchFrom(user.parentId);
  }
  await conversation.close();
  const [folder] = readdirSync(join(home, "sessions"));
  const path = join(home, "sessions", folder, `${conversation.id}.jsonl`);
  return { store, id: conversation.id, path, bytes: readFileSync(path), written: conversation.entries };
}

async function assertUsable(store, id) {
  const opened = await openConversation(store, id);
  const calls = opened.all("assistant").flatMap((entry) => entry.calls.map((call) => call.id));
  const answered = deriveMessages(opened.path).flatMap((message) =>
    message.role === "tool" ? message.callId : [],
  );
  assert.deepEqual(answered, calls);
  for (const call of calls)
    assert.equal(opened.all("result").filter(({ callId }) => callId === call).length, 1);
  await opened.append({ type: "note", text: "after" });
  await opened.close();
  assert.deepEqual((await store.read(id)).entries, opened.entries);
  return opened.entries;
}

describe("the session log", () => {
  it("loads when cut at any byte, keeps each whole line, and gives every call one result", async () => {
    const check = fc.asyncProperty(
      turns.filter((script) => script.some(({ calls, rewind }) => calls > 1 && !rewind)),
      async (script) => {
        const { store, id, path, bytes, written } = await writeSession(script);
        for (let cut = 0; cut <= bytes.length; cut++) {
          writeFileSync(path, bytes.subarray(0, cut));
          const whole = Math.max(0, bytes.subarray(0, cut).filter((byte) => byte === 0x0a).length - 1);
          assert.deepEqual((await assertUsable(store, id)).slice(0, whole), written.slice(0, whole));
        }
      },
    );
    await fc.assert(check, { seed: 20_261_231, numRuns: 1 });
  });

  it("opens a long log whole, and keeps in memory only what the last compaction left", async () => {
    const home = mkdtempSync(join(tmpdir(), "stemcode-log-"));
    afterTest(() => rmSync(home, { recursive: true }));
    const store = createFileStore(home);
    const written = await createConversation(store, "/project");
    // Each is longer than a piece of the file, so that pieces end inside characters.
    const note = (id: string) => written.append({ type: "note", text: id + "€".repeat(100_000) }, id);
    const compact = (keptIds: string[], keptFrom: string) =>
      written.append({
        type: "compaction",
        said: "",
        summary: "So far",
        facts: [],
        keptIds,
        keptFrom,
        tokensBefore: 2,
        tokensAfter: 1,
      });
    for (const id of ["a", "b", "c"]) await note(id);
    await compact(["a"], "c");
    for (const id of ["d", "e"]) await note(id);
    await compact(["c"], "e");
    const messages = deriveMessages(written.path);
    await written.close();

    const { entries, writer } = await store.open(written.id);
    afterTest(() => writer.close());
    const inMemory = entries.filter((entry) => Object.getOwnPropertyDescriptor(entry, "text")?.value);
    assert.deepEqual(
      inMemory.map(({ id }) => id),
      ["c", "e"],
    );
    assert.deepEqual(structuredClone(entries), (await store.read(written.id)).entries);
    assert.deepEqual(deriveMessages(entries), messages);
  });

  it("loses only the line that is damaged", async () => {
    const check = fc.asyncProperty(turns, fc.nat(), async (script, choice) => {
      const { store, id, path, bytes, written } = await writeSession(script);
      const lines = bytes.toString().split("\n");
      const damaged = choice % written.length;
      lines[damaged + 1] = "\0\0garbage";
      writeFileSync(path, lines.join("\n"));
      const ids = (await assertUsable(store, id)).map((entry) => entry.id);
      assert.deepEqual(
        ids.slice(0, written.length - 1),
        written.toSpliced(damaged, 1).map((entry) => entry.id),
      );
    });
    await fc.assert(check, { seed: 20_261_231, numRuns: 60 });
  });
});

describe("a session's lock", () => {
  it("says how to free it when another machine, such as a container, left it", () => {
    const folder = join(mkdtempSync(join(tmpdir(), "stemcode-lock-")), "s.lock");
    afterTest(() => rmSync(join(folder, ".."), { recursive: true }));
    mkdirSync(folder);
    writeFileSync(join(folder, "7@elsewhere@"), "");
    assert.throws(
      () => lockSession(join(folder, "..", "s")),
      /process 7 on elsewhere\..* delete .*s\.lock\.$/,
    );
  });
});
