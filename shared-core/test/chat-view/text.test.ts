import assert from "node:assert/strict";
import fc from "fast-check";
import { alignLines } from "../../src/client/text/align-lines.ts";
import { parseBlocks } from "../../src/chat-view/text/blocks.ts";
import { compare, toRows } from "../../src/client/text/diff-lines.ts";
import { parseFileLink, parseFileReference, toFileUri } from "../../src/client/text/paths.ts";

describe("chat view: text", () => {
  it("parses streamed Markdown as it parses the whole", () => {
    const pieces = [
      "text",
      "\n",
      "\n\n",
      "- a",
      "1. b",
      "  ",
      "```",
      "> q",
      "# h",
      "===",
      "|a|b|",
      "|-|-|",
      "[r]",
      "[r]: /x",
    ];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" }), (chunks) => {
        let [text, parsed] = ["", parseBlocks("")];
        for (const chunk of chunks) parsed = parseBlocks((text += chunk), parsed);
        assert.deepEqual([...parsed.blocks], [...parseBlocks(text).blocks]);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it("numbers an excerpt's lines, drops CR, and marks the changed word", () => {
    const _meta = { stemcode: { startLine: 100 } };
    const { hunks } = compare({
      path: "a",
      oldText: "a\r\nlet one = 1\r\n",
      newText: "a\r\nlet two = 1\r\n",
      _meta,
    });
    assert.deepEqual(toRows(hunks[0], 10, String), [
      { sign: " ", number: 100, text: "a" },
      { sign: "-", number: 101, text: "let one = 1", mark: [4, 7] },
      { sign: "+", number: 101, text: "let two = 1", mark: [4, 7] },
    ]);
  });

  it("counts a large new file, and many scattered edits, exactly", () => {
    const lines = Array.from({ length: 3_000 }, (_, index) => `line ${index}\n`);
    const count = (oldText, newText) => {
      const { added, removed } = compare({ path: "a", oldText, newText });
      return [added, removed];
    };
    assert.deepEqual(count(null, lines.join("")), [3_000, 0]);
    assert.deepEqual(
      count(lines.join(""), lines.map((line, index) => (index % 3 ? line : `new ${line}`)).join("")),
      [1_000, 1_000],
    );
  });

  it("aligns any two texts so that each can be read back, however much they differ", () => {
    const text = fc
      .array(fc.nat(2_000), { minLength: 700, maxLength: 900 })
      .map((numbers) => numbers.join("\n"));
    fc.assert(
      fc.property(text, text, (before, after) => {
        const lines = alignLines(before, after);
        const without = (sign) => lines.map((line) => (line[0] === sign ? "" : line.slice(1))).join("");
        assert.deepEqual([without("+"), without("-")], [before, after]);
      }),
      { seed: 1, numRuns: 10 },
    );
  });

  it("finds files in links and code, on any platform", () => {
    for (const path of ["/a b/c#1?.ts", "/ü/100%.md", "C:/x/y.cs"]) {
      assert.deepEqual(parseFileLink(`${toFileUri(path)}#L3-4`), { path, line: 3 });
    }
    assert.equal(toFileUri("C:\\x\\y.cs"), "file:///C:/x/y.cs");
    assert.deepEqual(parseFileReference("src\\a.cs:12:5"), { path: "src\\a.cs", line: 12 });
    for (const text of ["console.log", "1.5", "a + b.ts", "\\\\server\\share\\a.ts", "example.com"]) {
      assert.equal(parseFileReference(text), undefined, text);
    }
  });
});
