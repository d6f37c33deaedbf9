import assert from "node:assert/strict";
import * as fs from "node:fs";
import { replaceShapes } from "../../src/executor/secrets/shapes.ts";
import { createWorkspace, encode, patchOf, raw } from "./fixture.ts";

describe("search_and_replace", () => {
  it("shows the closest text so that a private key in it can still be redacted", async () => {
    const body = ["A", "B", "C"].map((letter) => `${letter}1`.repeat(32));
    const key = ["-----BEGIN PRIVATE KEY-----", ...body, "-----END PRIVATE KEY-----"].join("\n");
    const w = createWorkspace({ "a.py": `KEY = """${key}"""\nPORT = 1\n` });
    const told = await w.replace("a.py", `x\n-----END PRIVATE KEY-----"""\nPORT = 1`, "").catch(String);
    assert.match(told, /closest text[^]*6\tPORT = 1/);
    assert.doesNotMatch(
      replaceShapes(told, () => "hidden"),
      /C1C1/,
    );
  });

  const cases: [string, string, string, string, string, object?][] = [
    [
      "gives new lines the CRLF of their neighbours",
      "a\r\nb\r\nc\r\n",
      "a\nb",
      "a\nx\nb",
      "a\r\nx\r\nb\r\nc\r\n",
    ],
    ["leaves mixed endings and a lone CR", "a\r\nb\n1%\r9%\nc\n", "c", "d", "a\r\nb\n1%\r9%\nd\n"],
    [
      "keeps the endings of repeated lines",
      "a\nb\r\nc\nd\r\ne\n",
      "a\nb\nc\nd\ne",
      "A\nb\nc\nd\nE",
      "A\nb\r\nc\nd\r\nE\n",
    ],
    ["forgives CRLF in the call", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"],
    ["edits a file with CR endings", "a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"],
    ["keeps a missing final newline", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["takes $ literally", "x\n", "x", "$$ $& $' $1", "$$ $& $' $1\n"],
    [
      "forgives the file's trailing space, and keeps it",
      "a  \nb\t\nc \n",
      "a\nb\nc",
      "a\nB\nc",
      "a  \nB\nc \n",
    ],
    ["forgives the call's trailing space", "a\nb\n", "a \nb  ", "x\ny", "x\ny\n"],
    ["prefers an exact match", "a \nb\na\nb\n", "a\nb", "x", "a \nb\nx\n"],
    ["swaps one emoji for another", "😀😁\n", "😀", "😃", "😃😁\n"],
    ["replaces all without overlap", "aaaaa", "aa", "b", "bba", { replaceAll: true }],
    ["ignores case on request", "İ Foo\n", "fOO", "bar", "İ bar\n", { caseSensitive: false }],
    [
      "expands groups",
      "ab\r\ncd\r\n",
      "^(\\w)(?<z>\\w)$",
      "$<z>$1$$$9",
      "ba$$9\r\ndc$$9\r\n",
      { useRegex: true, replaceAll: true },
    ],
    [
      "sees no line after the final newline",
      "a\nb\n",
      "^",
      "# ",
      "# a\n# b\n",
      { useRegex: true, replaceAll: true },
    ],
  ];
  for (const [name, before, search, replace, after, options] of cases) {
    it(name, async () => {
      const w = createWorkspace({ f: before });
      await w.replace("f", search, replace, options);
      assert.equal(w.read("f"), after);
    });
  }

  it("previews whole texts, and changes nothing until it runs", async () => {
    const w = createWorkspace({ f: "a\r\nb\r\n" });
    const { title, effects, locations, preview } = await w.prepare("search_and_replace", {
      path: "f",
      search: "b",
      replace: "c",
    });
    const path = w.path("f");
    assert.deepEqual(
      { title, effects, locations, preview },
      {
        title: "Edit f",
        effects: [{ kind: "write", path }],
        locations: [{ path, line: 2 }],
        preview: [{ type: "diff", path, oldText: "a\nb\n", newText: "a\nc\n" }],
      },
    );
    assert.equal(w.read("f"), "a\r\nb\r\n");
  });

  it("refuses an ambiguous match with its lines", async () => {
    const w = createWorkspace({ f: "x\ny\nx\n}\n}\n}\n" });
    await assert.rejects(w.replace("f", "x", "z"), /matches 2 times in f, at lines 1, 3\..*replaceAll/);
    await assert.rejects(w.replace("f", "}\n}", "z"), /at lines 4, 5/);
  });

  it("shows the closest text on a miss", async () => {
    const w = createWorkspace({ f: "import x\n\ndef total(items):\n\treturn sum(items)\n" });
    await assert.rejects(
      w.replace("f", "def total(items):\n    return sum(items)", ""),
      /only the indentation[^]*\n4\t\treturn/,
    );
    await assert.rejects(w.replace("f", "def total(items):\n\treturn max(items)", ""), /line 4 differs/);
    await assert.rejects(w.replace("f", "def totals(item)", ""), /\n3\tdef total\(items\):$/);
    await assert.rejects(w.replace("f", "1\timport x", ""), /Leave out the line numbers/);
    await assert.rejects(w.replace("f", "qqq", ""), /Nothing in it is similar/);
    await assert.rejects(w.replace("f", "def ", "", { path: "g" }), /g does not exist/);
  });

  it("refuses a broken or endless regular expression", async () => {
    const w = createWorkspace({ f: `${"a".repeat(60)}!` });
    await assert.rejects(
      w.replace("f", "(", "", { useRegex: true }),
      /Invalid regular expression.*leave out useRegex/,
    );
    await assert.rejects(w.replace("f", "(a+)+$", "", { useRegex: true }), /takes too long/);
  });

  it("refuses text that the encoding cannot hold", async () => {
    const w = createWorkspace({ f: raw("caf\xe9\n") });
    await assert.rejects(w.replace("f", "café", "日本"), /Windows-1252, which cannot hold "日"/);
    await w.replace("f", "café", "thé €");
    assert.deepEqual(w.bytes("f"), raw("th\xe9 \x80\n"));
  });

  it("does not find a backslash inside a Shift-JIS character", async () => {
    const w = createWorkspace({ f: encode("表示ソース\\\n", "shift_jis") });
    await w.replace("f", "\\", "/");
    assert.deepEqual(w.bytes("f"), encode("表示ソース/\n", "shift_jis"));
  });

  it("never writes a replacement character over an invalid byte", async () => {
    const file = (a: string, b: string) =>
      Buffer.concat([Buffer.from(`größer ${a}`), raw("\xff"), Buffer.from(`${b}\n`)]);
    const w = createWorkspace({ f: file("1", "2") });
    await assert.rejects(w.replace("f", "1\uFFFD2", "3\uFFFD4"), /would destroy them/);
    await w.replace("f", "1\uFFFD2", "1\uFFFD4");
    assert.deepEqual(w.bytes("f"), file("1", "4"));
  });

  it("refuses binary, oversized and read-only files", async () => {
    const w = createWorkspace({ bin: raw("a\0\0\0\x01"), big: "a", locked: "a" });
    fs.truncateSync(w.path("big"), 65 * 1024 * 1024);
    fs.chmodSync(w.path("locked"), 0o444);
    await assert.rejects(w.replace("bin", "a", "b"), /binary/);
    await assert.rejects(w.replace("big", "a", "b"), /65 MB, and the limit for an edited file is 64 MB/);
    await assert.rejects(w.replace("locked", "a", "b"), /read-only/);
  });

  it("keeps the mode, symbolic links and hard links", async () => {
    const w = createWorkspace({ script: "one\n", shared: "one\n" });
    fs.chmodSync(w.path("script"), 0o751);
    const { mode } = fs.statSync(w.path("script"));
    fs.symlinkSync("script", w.path("link"));
    fs.linkSync(w.path("shared"), w.path("twin"));
    await w.replace("link", "one", "two");
    await w.replace("shared", "one", "1");
    assert.deepEqual(
      [
        w.read("script"),
        fs.statSync(w.path("script")).mode,
        fs.readlinkSync(w.path("link")),
        w.read("twin"),
        w.list(),
      ],
      ["two\n", mode, "script", "1\n", ["link", "script", "shared", "twin"]],
    );
  });
});

describe("insert_content", () => {
  const cases: [string, number, string, string][] = [
    ["a\r\nb\r\n", 2, "x\ny", "a\r\nx\r\ny\r\nb\r\n"],
    ["\uFEFFa\n", 1, "x\n", "\uFEFFx\na\n"],
    ["a\n", 2, "x", "a\nx\n"],
    ["a\r\nb", 3, "x\n", "a\r\nb\r\nx"],
    ["", 1, "x", "x\n"],
    ["a\nb\n", 2, "", "a\n\nb\n"],
  ];
  for (const [before, line, content, after] of cases) {
    it(`puts ${JSON.stringify(content)} at line ${line} of ${JSON.stringify(before)}`, async () => {
      const w = createWorkspace({ f: before });
      await w.call("insert_content", { path: "f", line, content });
      assert.equal(w.read("f"), after);
    });
  }

  it("refuses a line that is out of range, or that may have moved", async () => {
    const w = createWorkspace({ f: "a\nb\n" });
    await assert.rejects(w.call("insert_content", { path: "f", line: 4, content: "x" }), /from 1 to 3/);
    await w.call("file_read", { path: "f" });
    w.write("f", "new\na\nb\n");
    await assert.rejects(
      w.call("insert_content", { path: "f", line: 2, content: "x" }),
      /changed since you read it/,
    );
  });
});

describe("file_write", () => {
  const write = { path: "f", content: "new\n" };

  it("creates a file and its folders exactly as given, and may then replace it", async () => {
    const w = createWorkspace();
    await w.call("file_write", { path: "a/b/run.bat", content: "x\r\n" }, { authorizeRead: assert.fail });
    await w.call("file_write", { path: "a/empty", content: "" });
    await w.call("file_write", { path: "a/b/run.bat", content: "y\n" });
    assert.deepEqual([w.read("a/b/run.bat"), w.read("a/empty")], ["y\r\n", ""]);
  });

  it("replaces only what this agent has seen, whole and current", async () => {
    const w = createWorkspace({ f: "1\n2\n3\n" });
    await assert.rejects(w.call("file_write", write), /you have not read it/);
    await w.replace("f", "3", "three");
    await assert.rejects(w.call("file_write", write), /you have not read it/);
    await w.call("file_read", { path: "f", offset: 3 });
    await assert.rejects(w.call("file_write", write), /Read the rest/);
    await w.call("file_read", { path: "f", limit: 2 });
    await assert.rejects(w.call("file_write", write, { agentId: "other" }), /you have not read it/);
    fs.appendFileSync(w.path("f"), "mine\n");
    await assert.rejects(w.call("file_write", write), /has changed since/);
    await w.call("file_read", { path: "f" });
    await w.replace("f", "1", "one");
    await w.call("file_write", write);
    assert.equal(w.read("f"), "new\n");
  });

  it("does not count a shortened line as seen", async () => {
    const w = createWorkspace({ f: `${"word ".repeat(500)}\n` });
    await w.call("file_read", { path: "f" });
    await assert.rejects(w.call("file_write", write), /not seen in full/);
  });

  it("keeps the encoding, the mark and each unchanged line's ending", async () => {
    const w = createWorkspace({ f: encode("\uFEFFa\r\nb\nc\r\nd\n", "utf-16be") });
    await w.call("file_read", { path: "f" });
    await w.call("file_write", { path: "f", content: "é\nb\nc\nD\n" });
    assert.deepEqual(w.bytes("f"), encode("\uFEFFé\r\nb\nc\r\nD\n", "utf-16be"));
  });

  it("has no effect when the text is the same", async () => {
    const w = createWorkspace({ f: "new\r\n" });
    await w.call("file_read", { path: "f" });
    const call = await w.prepare("file_write", write);
    assert.deepEqual(call.effects, []);
    assert.match(await w.run(call), /Nothing changed/);
  });
});

describe("file_delete", () => {
  it("deletes a file, and a link without its target", async () => {
    const w = createWorkspace({ a: "a\n", b: Buffer.alloc(9), "d/c": "c" });
    fs.symlinkSync("d", w.path("link"));
    assert.deepEqual((await w.prepare("file_delete", { path: "link" })).effects, [
      { kind: "delete", path: w.path("link") },
    ]);
    for (const path of ["a", "b", "link"]) await w.call("file_delete", { path });
    await assert.rejects(w.call("file_delete", { path: "d" }), /is a folder/);
    await assert.rejects(w.call("file_delete", { path: "a" }), /does not exist/);
    assert.deepEqual([fs.readdirSync(w.root), w.read("d/c")], [["d"], "c"]);
  });
});

describe("every edit", () => {
  const edits: [string, object][] = [
    ["search_and_replace", { path: "f", search: "k=<secret>", replace: "j=<secret>" }],
    ["search_and_replace", { path: "f", search: "k=.*", replace: "j=<secret>", useRegex: true }],
    ["insert_content", { path: "f", line: 1, content: "j=<secret>" }],
    ["file_write", { path: "f", content: "j=<secret>\n" }],
    ["apply_patch", patchOf("*** Update File: f", "-k=<secret>", "+j=<secret>")],
    ["file_delete", { path: "f" }],
  ];
  const setUp = async () => {
    const w = createWorkspace(
      { f: "k=pa$&s\n" },
      { restoreSecrets: (text) => text.replaceAll("<secret>", () => "pa$&s") },
    );
    await w.call("file_read", { path: "f" });
    return w;
  };

  it("leaves a change that was made during approval", async () => {
    for (const [name, input] of edits) {
      const w = await setUp();
      const call = await w.prepare(name, input);
      fs.appendFileSync(w.path("f"), "mine\n");
      await assert.rejects(w.run(call), /changed after this call was made/);
      assert.deepEqual([w.read("f"), w.list()], ["k=pa$&s\nmine\n", ["f"]]);
    }
  });

  it("leaves a file or a link that appeared during approval", async () => {
    const w = createWorkspace({ "real/keep": "" });
    const [file, nested] = [
      await w.prepare("file_write", { path: "f", content: "x" }),
      await w.prepare("file_write", { path: "d/f", content: "x" }),
    ];
    w.write("f", "mine");
    fs.symlinkSync("real", w.path("d"));
    for (const call of [file, nested]) await assert.rejects(w.run(call), /changed after/);
    assert.deepEqual([w.read("f"), fs.readdirSync(w.path("real"))], ["mine", ["keep"]]);
  });

  it("asks to read the file first", async () => {
    for (const [name, input] of edits) {
      const authorizeRead = () => Promise.reject(new Error("denied"));
      await assert.rejects((await setUp()).prepare(name, input, { authorizeRead }), /denied/);
    }
  });

  it("turns placeholders back into secrets", async () => {
    for (const [name, input] of edits.slice(0, -1)) {
      const w = await setUp();
      await w.call(name, input);
      assert.equal(w.read("f").split("\n")[0], "j=pa$&s");
    }
  });
});
