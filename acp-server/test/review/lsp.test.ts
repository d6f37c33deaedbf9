import assert from "node:assert/strict";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { fastHash } from "../../../shared-core/src/base/fast-hash.ts";
import { placeFindings } from "../../src/lsp/follow-lines.ts";
import { gate } from "../support/wait.ts";
import type { World } from "../support/world.ts";
import { BUGGY, commit, createBranch, FINDING, MENDED, report } from "./support.ts";

async function connect(world: World, root = world.root) {
  const child = world.spawn(["lsp", "--stdio"]);
  const connection = createMessageConnection(child.stdout, child.stdin);
  const uri = pathToFileURL(join(root, "src/cart.js")).href;
  const arrivals = gate();
  let diagnostics: any[] = [];
  let version = 0;
  connection.onNotification("textDocument/publishDiagnostics", (params: any) => {
    if (params.uri === uri) diagnostics = params.diagnostics;
    arrivals.signal();
  });
  connection.listen();
  await connection.sendRequest("initialize", {
    processId: null,
    rootUri: pathToFileURL(root).href,
    capabilities: {},
  });
  await connection.sendNotification("initialized", {});
  return {
    child,
    connection,
    uri,
    /** Waits for diagnostics on exactly these lines, counted from 1. */
    see: (...lines: number[]) =>
      arrivals.until(() =>
        diagnostics.map(({ range }) => range.start.line + 1).join() === lines.join()
          ? diagnostics
          : undefined,
      ),
    show: (text: string) =>
      version++ === 0
        ? connection.sendNotification("textDocument/didOpen", {
            textDocument: { uri, languageId: "js", version, text },
          })
        : connection.sendNotification("textDocument/didChange", {
            textDocument: { uri, version },
            contentChanges: [{ text }],
          }),
    actions: (line: number) =>
      connection.sendRequest<any[]>("textDocument/codeAction", {
        textDocument: { uri },
        range: { start: { line: line - 1, character: 0 }, end: { line: line - 1, character: 0 } },
        context: { diagnostics: [] },
      }),
  };
}

describe("stemcode lsp", () => {
  it("shows a review's findings, follows edits, applies a suggestion and remembers a dismissal", async () => {
    const world = await createBranch();
    const text = world.read("src/cart.js").replaceAll("\n", "\r\n");
    commit(world, { "src/cart.js": text });
    const link = join(world.base, "linked é");
    symlinkSync(world.root, link);
    const editor = await connect(world, link);
    const findings = [
      { ...FINDING, suggestion: `${MENDED}\n  check(total);` },
      {
        ...FINDING,
        severity: "low",
        line: 20,
        title: "Unused",
        suggestion: 'key = "[REDACTED:0123456789ab]"',
      },
    ];
    world.provider.reply(...report(...findings));
    await world.run(["review", "--base", "main"]);
    assert.deepEqual((await editor.see(10, 20))[0], {
      range: { start: { line: 9, character: 2 }, end: { line: 9, character: BUGGY.length } },
      severity: 1,
      source: "StemCode",
      code: "high",
      message: "Tax is subtracted\nThe total is too low.",
    });

    const moved = `// One\r\n// Two\r\n${text}`;
    await editor.show(moved);
    await editor.see(12, 22);
    const [apply] = await editor.actions(12);
    const applied = TextDocument.applyEdits(
      TextDocument.create("", "", 0, moved),
      apply.edit.changes[editor.uri],
    );
    assert.equal(applied, moved.replace(BUGGY, `${MENDED}\r\n  check(total);`));
    await editor.show(applied);
    await editor.see(23);

    // An edited line keeps its finding, but the suggestion would overwrite the edit.
    await editor.show(text.replace(BUGGY, `${BUGGY} // mine`));
    await editor.see(10, 20);
    const titles = async (line: number) => (await editor.actions(line)).map(({ title }) => title);
    assert.deepEqual(await titles(10), ["Dismiss: Tax is subtracted"]);
    assert.deepEqual(await titles(20), ["Dismiss: Unused"]);
    await editor.show(text.replace(`${BUGGY}\r\n`, ""));
    await editor.see(19);

    await editor.connection.sendRequest("workspace/executeCommand", (await editor.actions(19))[0].command);
    await editor.see();
    await editor.connection.sendNotification("textDocument/didClose", { textDocument: { uri: editor.uri } });
    await editor.see(10);
    await editor.connection.sendRequest("shutdown");
    await editor.connection.sendNotification("exit");
    assert.deepEqual(await once(editor.child, "exit"), [0, null]);

    world.provider.reply(...report(...findings));
    await world.run(["review", "--base", "main"]);
    world.write("findings/damaged.json", "{", world.home);
    await (await connect(world)).see(10);
  });

  it("shows what the review profile reports in an editor, a turn at a time", async () => {
    const world = await createBranch();
    const lsp = await connect(world);
    const editor = await world.connect({ args: ["--profile", "review"] });
    world.provider.reply(report(FINDING)[0], ...report({ ...FINDING, line: 12 }));
    await editor.prompt("Review");
    await lsp.see(10, 12);
    // The file is not open, and changes on the disk.
    world.write("src/cart.js", `// Top\n${world.read("src/cart.js")}`);
    const shown = await lsp.see(11, 13);
    await lsp.connection.sendRequest("workspace/executeCommand", { command: "none" });
    assert.equal(await lsp.see(11, 13), shown, "unchanged diagnostics are not sent again");
    world.provider.reply(...report());
    await editor.prompt("Again");
    await lsp.see();
  });

  it("keeps a finding on its line whatever happens to the others", () => {
    const others = fc.array(fc.constantFrom("}", "", "a();", "b();"), { maxLength: 12 });
    fc.assert(
      fc.property(others, others, others, others, (above, below, nowAbove, nowBelow) => {
        const finding = { line: above.length + 1, exact: fastHash(BUGGY) } as any;
        const lines = [...above, BUGGY, ...below].map((line) => fastHash(line.trim()));
        assert.deepEqual(
          placeFindings({ path: "", lines, findings: [finding] }, [...nowAbove, BUGGY, ...nowBelow]),
          [{ finding, line: nowAbove.length, intact: true }],
        );
      }),
      { seed: 9, numRuns: 500 },
    );
  });
});
