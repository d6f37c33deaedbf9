import assert from "node:assert/strict";
import { readGit, runGit } from "../../../src/workspace/git/run-git.ts";
import { describeGit } from "../../../src/workspace/git/state.ts";
import { COMMIT_ALL, signal, useScratch } from "../journal/scratch.ts";

describe("StemCode's own git calls", () => {
  const create = useScratch();

  it("run no program that a repository or its submodule configures", async () => {
    const attributes = "* filter=a=b'c diff=d\n";
    const scratch = create({
      a: "a\n",
      ".gitattributes": attributes,
      "sub/b": "b\n",
      "sub/.gitattributes": "* filter=own\n",
    });
    const mark = (name: string) => `'touch ${scratch.base}/ran-${name}; cat'`;
    const ran = () => scratch.sh("ls .. | sed -n s/ran-//p").trim().split("\n").filter(Boolean);
    scratch.sh(`(cd sub && ${COMMIT_ALL} && git config filter.own.clean ${mark("submodule")}); ${COMMIT_ALL}
      git config "filter.a=b'c.clean" ${mark("filter")}; git config "filter.a=b'c.required" true
      git config core.fsmonitor ${mark("monitor")}; git config diff.d.textconv ${mark("textconv")}
      echo A > a; echo B > sub/b`);
    for (const args of [
      ["status"],
      ["diff"],
      ["diff", "HEAD"],
      ["log", "-p"],
      ["show"],
      ["blame", "a"],
      ["hash-object", "a"],
    ]) {
      const { ok, stderr } = await runGit(args, { cwd: scratch.root });
      assert.ok(ok, stderr);
    }
    assert.deepEqual(ran(), []);
    scratch.sh('git config --remove-section "filter.a=b\'c" && git diff </dev/null');
    assert.deepEqual(ran(), ["monitor", "submodule", "textconv"]);
  });

  it("fetch nothing for a partial clone", async () => {
    const scratch = create({ a: "a\n" });
    scratch.sh(`${COMMIT_ALL} && git config uploadpack.allowFilter true
      git clone -q --no-checkout --filter=blob:none "file://$PWD" ../clone
      git -C ../clone config remote.origin.uploadpack 'touch ${scratch.base}/ran; git-upload-pack'`);
    assert.equal(await readGit(["cat-file", "blob", "HEAD:a"], { cwd: scratch.path("../clone") }), undefined);
    assert.equal(scratch.exists("../ran"), false);
  });

  it("stop at the size that was asked for", async () => {
    const scratch = create({ a: "a".repeat(1 << 20) });
    scratch.sh(COMMIT_ALL);
    const { ok, stdout, truncated } = await runGit(["show", "HEAD:a"], { cwd: scratch.root, maxBytes: 3 });
    assert.deepEqual([ok, stdout.toString(), truncated], [true, "aaa", true]);
  });

  it("describe the branch and the changes, without hidden files", async () => {
    const scratch = create({ a: "a" });
    assert.equal(await describeGit(scratch.root, signal), undefined);
    scratch.sh(`${COMMIT_ALL} && echo b > a && touch hidden new`);
    const describe = (waitMs?: number) =>
      describeGit(scratch.root, signal, (path) => path.endsWith("hidden"), waitMs);
    assert.equal(await describe(60_000), "Git branch: main\nUncommitted: M a, ?? new");
    scratch.sh("git checkout -q --detach");
    assert.match((await describe(0))!, /^Git: detached HEAD at [0-9a-f]+/);
  });

  it("do not look for changes in a huge repository", async () => {
    const scratch = create({ a: "a" });
    const entries = `seq -f "100644 $(git rev-parse :a)\t%0100.0f" 30000`;
    scratch.sh(`${COMMIT_ALL} && ${entries} | git update-index --index-info`);
    assert.equal(await describeGit(scratch.root, signal, undefined, 60_000), "Git branch: main");
  });
});
