import fc from "fast-check";
import assert from "node:assert/strict";
import { PassThrough } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { type PendingApproval, UserRequests } from "../../../shared-core/src/client/user-requests.ts";
import { askApproval } from "../../src/terminal/dialogs/approval.ts";
import { Dialogs } from "../../src/terminal/dialogs/dialogs.ts";
import { asPaste, createKeyReader, isKey } from "../../src/terminal/keys.ts";
import { MarkdownStream, renderMarkdown } from "../../src/terminal/render/markdown.ts";
import { Screen } from "../../src/terminal/screen.ts";
import { eventually } from "../support/wait.ts";

const plain = (rows: string[]) => rows.map((row) => stripVTControlCharacters(row).trimEnd());
const repeat = (count: number, make: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => make(index)).join("\n");

function stream(text: string, sizes: number[]) {
  const markdown = new MarkdownStream();
  const rows: string[] = [];
  let tallest = 0;
  for (let at = 0, turn = 0; at < text.length; turn++) {
    rows.push(...markdown.add(text.slice(at, (at += sizes[turn % sizes.length]!)), 60, { last: false }));
    tallest = Math.max(tallest, markdown.peek(60).length);
  }
  return { rows: [...rows, ...markdown.add("", 60, { last: true })], tallest };
}

describe("streamed Markdown", () => {
  const blocks = [
    "# Title",
    "Some **bold** and `code` in a paragraph\nof two lines.",
    "1. one\n1. two\n   - inner\n   - more\n1. three",
    "- loose\n\n- list",
    "```js\n/* a\n\n b */\nconst x = `y`;\n```",
    "````\n```\n````",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "> quoted",
    "Windows\r\nlines",
    repeat(12, (index) => `line ${index}`),
  ];

  it("comes out the same however it is cut", () => {
    const cuts = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1, maxLength: 5 });
    fc.assert(
      fc.property(fc.shuffledSubarray(blocks, { minLength: 1 }), cuts, (chosen, sizes) => {
        const text = chosen.join("\n\n");
        assert.deepEqual(plain(stream(text, sizes).rows), plain(renderMarkdown(text, 60)));
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  it("keeps little open, whatever kind of block grows", () => {
    const lines = (lead: string) => repeat(300, (index) => `${lead}word ${index}`);
    for (const text of [lines(""), lines("1. "), lines("> "), `\`\`\`\n${lines("")}`, "word ".repeat(3000)]) {
      const { rows, tallest } = stream(text, [23]);
      assert.ok(tallest < 40, `${tallest} rows stayed open for ${text.slice(0, 20)}`);
      assert.equal(rows.join(" ").match(/word/g)?.length, text.match(/word/g)?.length);
    }
    assert.match(plain(stream(lines("1. "), [23]).rows).at(-1)!, /^300\. word 299/);
  });

  it("shows text that is too deep or too long to parse", () => {
    assert.match(renderMarkdown(`${"> ".repeat(20_000)}deep`, 60).join(""), /deep/);
    assert.match(renderMarkdown(`${"*a [b](".repeat(20_000)} end`, 60).join(""), /end/);
  });
});

describe("the key reader", () => {
  const text = repeat(200, (index) => `${index} 日本語`).replaceAll("\n", "\r");

  for (const [name, sent] of [
    ["with", asPaste(text)],
    ["without", text],
  ] as const) {
    it(`joins a paste ${name} markers that is split inside characters`, async () => {
      const keys: string[] = [];
      const input = new PassThrough().setEncoding("utf8").on(
        "data",
        createKeyReader((key) => keys.push(key)),
      );
      const bytes = Buffer.from(sent);
      for (let at = 0; at < bytes.length; at += 5) input.write(bytes.subarray(at, at + 5));
      await eventually(() => keys.length > 0);
      assert.deepEqual(keys, [asPaste(text)]);
    });
  }

  it("knows the keys as the kitty protocol spells them", () => {
    const keys: string[] = [];
    const spelled = {
      f2: "Q",
      f4: "1;129S",
      f7: "18;129~",
      "shift+enter": "13;2u",
      escape: "27u",
      "ctrl+c": "99;5u",
      "alt+s": "115;3u",
    };
    const read = createKeyReader((key) => keys.push(key));
    for (const [name, code] of Object.entries(spelled)) {
      read(`\x1b[${code}`);
      assert.ok(isKey(keys.pop()!, name as any), name);
    }
  });
});

describe("an approval", () => {
  it("takes no key that came before it was drawn, or just after", async () => {
    let written = "";
    const screen = new Screen({ columns: 80, rows: 24, write: (text) => (written += text) }, () =>
      dialogs.render(79, 23),
    );
    const dialogs: Dialogs = new Dialogs(screen);
    screen.open();
    const options = ["once", "reject"].map((optionId) => ({
      optionId,
      name: optionId,
      kind: "allow_once" as const,
    }));
    const requests = new UserRequests(() => {});
    const request = { sessionId: "s", toolCall: { toolCallId: "c", title: "Edit a" }, options };
    void requests.approve(request, undefined, new AbortController().signal);
    const proposal = { body: () => [], onBodyPrinted() {}, hasDraft: () => false };
    const answer = askApproval(dialogs, requests.list[0] as PendingApproval, proposal);
    dialogs.handle("y");
    screen.draw();
    dialogs.handle("y");
    dialogs.handle("\r");
    await eventually(() => written.includes("Press a letter"));
    dialogs.handle("n");
    assert.deepEqual(await answer, { optionId: "reject" });
  });
});
