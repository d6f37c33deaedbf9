// In a large repository the baseline borrows from git, whose blobs are not always the bytes on the disk.
import assert from "node:assert/strict";
import { lstatSync } from "node:fs";
import { afterTest } from "../../../../acp-server/test/support/cleanup.ts";
import { eventually } from "../../../../acp-server/test/support/wait.ts";
import { stampOf } from "../../../src/workspace/journal/scan-limits.ts";
import { startStampThread } from "../../../src/workspace/journal/stamps-ahead.ts";
import { COMMIT_ALL, snapshot, useScratch } from "./scratch.ts";

describe("undoing commands in a large repository", () => {
  const create = useScratch();
  const BULK = `${"bulk".repeat(2500)}\n`;
  // An index older than its files is doubted throughout, which would hide a fault in the trust that follows.
  const SETTLE = "touch -d '+1 minute' \"$(git rev-parse --git-path index)\"";

  /** A tracked, sparse file takes it past the size up to which a repository is simply copied. */
  async function check(
    setUp: string,
    { files = {}, command = "rm -r src", between = "", borrows = true, conflicts = [] as string[] } = {},
  ) {
    const scratch = create({ "src/bulk": BULK, "src/a.txt": "one\ntwo\n", ...files });
    scratch.sh(`truncate -s 33M large.bin && ${setUp} && ${SETTLE}`);
    await scratch.run("first", "true");
    const copied = Number(scratch.sh(`cat ${scratch.home}/journal/v1/*/running/*/baseline/pack | wc -c`));
    if (borrows) assert.ok(copied < BULK.length, `${copied} bytes were copied`);
    scratch.sh(between);
    const before = snapshot(scratch.path("src"));
    await scratch.run("t", command);
    // From here on, nothing may depend on git.
    scratch.sh("rm -rf .git");
    assert.deepEqual((await scratch.undo("t")).conflicts, conflicts.map(scratch.path));
    assert.deepEqual(snapshot(scratch.path("src")), before);
  }

  const withConfig = (setting: string) => `git init -q -b main && git config ${setting} && ${COMMIT_ALL}`;

  it("restores clean, modified and untracked files, links and modes", () =>
    check(
      `ln -s a.txt src/link && chmod 640 src/bulk && ${COMMIT_ALL} && echo x >> src/a.txt && echo y > src/new`,
    ));

  it("restores each kind of line ending under autocrlf", () =>
    check(withConfig("core.autocrlf true"), {
      files: { "src/bulk": BULK.replace("\n", "\r\n"), "src/mixed": "a\r\nb\nc\r\n" },
    }));

  it("restores each kind of line ending under a text attribute", () =>
    check(COMMIT_ALL, {
      files: { ".gitattributes": "* text=auto\n", "src/crlf": "a\r\nb\r\n", "src/mixed": "a\r\nb\n" },
    }));

  it("restores CRLF after autocrlf was turned off", () =>
    check(`${withConfig("core.autocrlf true")} && git config core.autocrlf false`, {
      files: { "src/crlf": "a\r\nb\r\n" },
    }));

  it("restores what a filter stores differently at the same size, and expanded idents", () =>
    check(withConfig("filter.upper.clean 'tr a-z A-Z'"), {
      files: { ".gitattributes": "a.txt filter=upper\nid ident\n", "src/id": "$Id: mine $\n" },
    }));

  it("restores a staged file whose blob the command itself collects", () =>
    check(`${COMMIT_ALL} && echo staged > src/a.txt && git add -A`, {
      command: "git reset -q --hard && git gc -q --prune=now",
      // The command also changed the index, whose repository is gone by the time of the undo.
      conflicts: [".git"],
    }));

  it("restores a file whose blob the user has since purged", () =>
    check(COMMIT_ALL, {
      between:
        "git rm -q --cached src/a.txt && git commit -q --amend -m x && git reflog expire --expire=now --all && git gc -q --prune=now",
    }));

  it("restores a change that git was told to overlook", () =>
    check(
      `${COMMIT_ALL} && git update-index --assume-unchanged src/a.txt && printf 'ONE\\nTWO\\n' > src/a.txt`,
    ));

  it("still borrows when the tree was copied, so that no stat matches", () =>
    check(`${COMMIT_ALL} && cp -r src copy && rm -r src && mv copy src`));

  it("reads a version 4 index", () => check(`${COMMIT_ALL} && git update-index --index-version 4`));

  it("reads a SHA-256 repository", () => check(`git init -q --object-format=sha256 && ${COMMIT_ALL}`));

  it("copies what a split index hides", () =>
    check(`${COMMIT_ALL} && git update-index --split-index`, { borrows: false }));

  it("copies when the index is damaged", () =>
    check(`${COMMIT_ALL} && truncate -s 200 .git/index`, { borrows: false }));

  it("restores the files whose only other copy was in the .git that a command deleted", async () => {
    const scratch = create({ "a.txt": "a\n" });
    scratch.sh(`truncate -s 33M large.bin && ${COMMIT_ALL} && ${SETTLE}`);
    await scratch.run("t", "rm -rf .git && echo new > a.txt");
    assert.deepEqual((await scratch.undo("t")).conflicts, []);
    assert.equal(scratch.read("a.txt"), "a\n");
  });
});

describe("a tree that a second thread helps to scan", () => {
  const create = useScratch();

  it("has each command's changes found, at both of its ends", async () => {
    const scratch = create({ a: "a", "z/linked": "z", "z/z": "z" });
    scratch.sh(`mkdir m && (cd m && seq 20000 | xargs touch) && ${COMMIT_ALL}`);
    for (const [command, changed] of [
      ["echo 1 > a; echo 1 > m/9999", ["modified a", "modified m/9999"]],
      ["echo 2 > m/9999; rm z/z", ["modified m/9999", "deleted z/z"]],
      ["echo 3 > z/z; chmod +x m/9998", ["modified m/9998", "added z/z"]],
      ["true", []],
    ] as const) {
      await scratch.run(`t${command.length}`, command);
      assert.deepEqual(await scratch.changed(`t${command.length}`), changed);
    }
  });

  it("gets from the thread the stamps of this scan, and none for what is gone", async () => {
    const scratch = create({ first: "", gone: "", changed: "" });
    const paths = ["first", "gone", "changed"].map(scratch.path);
    const thread = await startStampThread(paths);
    afterTest(() => thread.close());
    const scan = () =>
      eventually(async () => {
        const find = thread.beginScan();
        await new Promise((resolve) => setTimeout(resolve, 20));
        const stamps = paths.slice(1).map(find);
        return stamps[1] && stamps;
      });
    await scan();
    scratch.sh("rm gone && echo longer > changed");
    assert.deepEqual(await scan(), [undefined, stampOf(lstatSync(paths[2]!))]);
  });
});
