import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { toLfsPointer } from "../../src/workspace/git/status.ts";
import { createPair, lines, move, openSide, patchOf, signal } from "./fixture.ts";

const files = { "a.txt": lines(), "b.txt": lines() };
const KEY = `ghp_${"a1".repeat(18)}`;
const encode = (patch: string) => ({ patch: Buffer.from(patch, "latin1").toString("base64"), leftOut: [] });
const create = (name: string, mode = "100644", line = "planted") =>
  `diff --git a/${name} b/${name}\nnew file mode ${mode}\n--- /dev/null\n+++ b/${name}\n@@ -0,0 +1 @@\n+${line}\n\\ No newline at end of file\n`;

describe("entering a checkout", () => {
  it("says where it is, and forgets approvals and seen files but not denials", async () => {
    const { laptop } = await createPair({ files });
    const limits = { profile: "build", editMode: "allowEdits", shellMode: "default" } as const;
    const call = (name: string, args: object) =>
      laptop.executor.call(
        { turnId: "t", callId: "c", name, arguments: args, agentId: "main", limits },
        signal,
      );
    assert.doesNotMatch((await laptop.executor.describe({}, signal)).environment, /new\.txt/);
    laptop.user.answer = () => "always";
    await call("file_read", { path: "a.txt" });
    await call("file_write", { path: "new.txt", content: "new" });
    await laptop.executor.runCommand({ name: "deny", argument: "read b.txt" }, signal);
    laptop.git("remote", "set-url", "origin", "https://me:pass@word@example.invalid/x.git?token=1");

    assert.deepEqual(await laptop.executor.enter({}, signal), {
      root: laptop.root,
      commit: laptop.git("rev-parse", "HEAD"),
      branch: "main",
      dirtyFiles: 1,
      repository: "https://example.invalid/x.git",
    });
    assert.match((await laptop.executor.describe({}, signal)).environment, /new\.txt/);
    assert.match(
      JSON.stringify(await call("file_write", { path: "a.txt", content: "" })),
      /have not read it/,
    );
    assert.equal((await call("file_read", { path: "b.txt" })).status, "denied");
    await call("file_write", { path: "other.txt", content: "new" });
    assert.equal(laptop.asked.length, 2);
  });
});

describe("changes that leave a checkout", () => {
  it("leave the repository as it is, and name what stays behind", async () => {
    const { laptop } = await createPair({
      files: { ...files, ".gitignore": "out/\n", ".stemcodeignore": "private*\n" },
    });
    laptop.write("a.txt", lines({ 1: "staged" }));
    laptop.git("add", "a.txt");
    laptop.write(".env", "API_TOKEN=0123456789abcdef\n");
    laptop.write("b.txt", lines({ 3: "0123456789abcdef" }));
    laptop.write("key.bin", Buffer.from(`\0${KEY}`, "utf16le"));
    for (const name of ["out/x", "private.txt", "nested/x"]) laptop.write(name, "x");
    laptop.git("init", "-q", "nested");
    laptop.write(".git/info/attributes", "*.enc filter=crypt\n");
    laptop.git("config", "filter.crypt.clean", "rev");
    laptop.write("vault.enc", "plain text");
    fs.writeFileSync(Buffer.from(`${laptop.root}/\xe9.txt`, "latin1"), "x");
    const repository = () =>
      execFileSync("find", [".git", "-type", "f", "-printf", "%p %s %T@\n"], { cwd: laptop.root });
    const before = repository();

    const handover = await laptop.send();
    assert.deepEqual(
      patchOf(handover)
        .toString()
        .match(/^diff .*/gm),
      ["diff --git a/a.txt b/a.txt"],
    );
    assert.deepEqual(
      handover.history?.map(({ name }) => name),
      ["a.txt"],
    );
    assert.deepEqual(handover.leftOut, [
      "Ignored by git: out/.",
      "Files that are hidden from the agent: 1 changed.",
      "Files that hold credentials: .env.",
      "Changes that hold a secret: b.txt, key.bin.",
      "Submodules and other repositories: nested/.",
      "Files that go through a git filter: vault.enc.",
      "Files that cannot be read, or whose name is not UTF-8: \ufffd.txt.",
    ]);
    assert.deepEqual(repository(), before);
  });

  it("may remove a secret that was pushed, but not show one that was not", async () => {
    const { cloud, laptop } = await createPair({ files: { "a.txt": lines({ 2: KEY }) } });
    for (const side of [cloud, laptop]) side.write("a.txt", lines());
    assert.deepEqual((await cloud.send()).leftOut, []);
    laptop.git("remote", "remove", "origin");
    assert.deepEqual((await laptop.send()).leftOut, ["Changes that hold a secret: a.txt."]);
  });

  it("never include what a link in a folder's place leads to", async () => {
    const { world, laptop } = await createPair({ files: { "dir/a.txt": "inside\n" } });
    world.write("outside/a.txt", "not the workspace's\n", world.base);
    fs.rmSync(join(laptop.root, "dir"), { recursive: true });
    fs.symlinkSync("../outside", join(laptop.root, "dir"));
    const patch = patchOf(await laptop.send()).toString();
    assert.match(patch, /^-inside$/m);
    assert.doesNotMatch(patch, /workspace's/);
  });

  it("are refused past the limit, with the largest files named", async () => {
    const { laptop } = await createPair({ files });
    laptop.write("huge", "");
    fs.truncateSync(join(laptop.root, "huge"), 2 ** 32);
    await assert.rejects(laptop.send(), { code: "too_large", message: /64 MB.*20 MB.*huge \(4 GB\)/ });
    laptop.write("huge", "0123456789\n".repeat(2_000_000));
    await assert.rejects(laptop.send(), { code: "too_large", message: /huge \(21 MB\)/ });
  });

  it("include commits that were not pushed", async () => {
    const { cloud, laptop } = await createPair({ files });
    laptop.write("a.txt", lines({ 1: "committed" }));
    laptop.git("commit", "-qam", "Local");
    laptop.write("b.txt", lines({ 1: "uncommitted" }));
    await move(laptop, cloud);
    assert.deepEqual(cloud.files(), laptop.files());
    assert.deepEqual(cloud.asked, []);
  });
});

describe("changes that arrive on a laptop", () => {
  it("merge with the user's own, leave conflicts alone, and are shown as they will be written", async () => {
    const { cloud, laptop } = await createPair({ files });
    for (const name of ["a.txt", "b.txt"]) cloud.write(name, lines({ 2: "cloud" }));
    cloud.write(".vscode/tasks.json", "{}");
    laptop.write("a.txt", lines({ 9: "mine" }));
    laptop.write("b.txt", lines({ 2: "mine" }));
    const before = laptop.files();

    const { status, message } = await move(cloud, laptop);
    assert.equal(status, "applied");
    assert.match(message, /- b\.txt: it was changed on both sides/);
    assert.equal(laptop.read("a.txt"), lines({ 2: "cloud", 9: "mine" }));
    assert.equal(laptop.read("b.txt"), lines({ 2: "mine" }));
    assert.deepEqual(fs.readFileSync(/`(.*\.patch)`/.exec(message)![1]!), patchOf(await cloud.send()));
    const [{ view, reason }] = laptop.asked as [(typeof laptop.asked)[0]];
    assert.match(reason, /govern the agent.*\.vscode\/tasks\.json/);
    assert.deepEqual(view.content?.at(-1), {
      type: "diff",
      path: join(laptop.root, "a.txt"),
      oldText: lines({ 9: "mine" }),
      newText: lines({ 2: "cloud", 9: "mine" }),
    });
    await laptop.undo();
    assert.deepEqual(laptop.files(), before);
  });

  it("stay in the cloud when declined, and are offered again", async () => {
    const { cloud, laptop } = await createPair({ files });
    cloud.write("a.txt", lines({ 2: "cloud" }));
    laptop.user.answer = () => "reject";
    assert.equal((await move(cloud, laptop)).status, "declined");
    laptop.user.attended = false;
    assert.equal((await move(cloud, laptop)).status, "declined");
    assert.equal(laptop.read("a.txt"), lines());

    laptop.write("a.txt", lines({ 9: "mine" }));
    await move(laptop, cloud);
    assert.equal(cloud.read("a.txt"), lines({ 2: "cloud", 9: "mine" }));
    Object.assign(laptop.user, { attended: true, answer: () => "once" });
    await move(cloud, laptop);
    assert.deepEqual(laptop.files(), cloud.files());
  });

  it("merge from the last exchange after a restart, and ask nothing when nothing is new", async () => {
    const { world, cloud, laptop } = await createPair({ files });
    cloud.write("a.txt", lines({ 2: "first" }));
    await move(cloud, laptop);
    laptop.write("a.txt", lines({ 2: "second" }));
    const again = await openSide(world, laptop.root);
    assert.match((await move(cloud, again)).message, /nothing new/);
    assert.deepEqual(again.asked, []);
    await move(again, cloud);
    cloud.write("a.txt", lines());
    await move(cloud, again);
    assert.equal(again.read("a.txt"), lines());
  });

  it("name a file as it is in the outcome, and escaped only in the question's Markdown", async () => {
    const { cloud, laptop } = await createPair({ files });
    for (const name of ["__init__.py", "[id].ts"]) cloud.write(name, "cloud\n");
    laptop.write("[id].ts", "laptop\n");
    assert.match((await move(cloud, laptop)).message, /to __init__\.py\. [^]*\n- \[id\]\.ts: it was changed/);
    assert.ok(JSON.stringify(laptop.asked).includes(String.raw`- \\[id].ts: it was changed`));
  });

  it("pass the user's hooks like any edit, but start none when declined", async () => {
    const rules = [
      { event: "before_file_write", command: "echo Frozen; exit 2" },
      { event: "on_permission_denied", command: "touch denied" },
    ];
    const settings = { Application: { Hooks: { rules } } };
    const { cloud, laptop } = await createPair({ files: { "a.txt": "one\n" }, settings });
    cloud.write("a.txt", "two\n");
    laptop.user.answer = () => "reject";
    assert.equal((await move(cloud, laptop)).status, "declined");
    assert.deepEqual(Object.keys(laptop.files()), ["a.txt"]);
    laptop.user.answer = () => "once";
    const { status, message } = await move(cloud, laptop);
    assert.match(message, /Blocked by a hook[^]*Frozen/);
    assert.deepEqual([status, laptop.read("a.txt")], ["failed", "one\n"]);
  });

  it("spare a file that the user saves while being asked", async () => {
    const { cloud, laptop } = await createPair({ files });
    cloud.write("a.txt", lines({ 2: "cloud" }));
    laptop.user.answer = () => (laptop.write("a.txt", "just typed"), "once");
    assert.match((await move(cloud, laptop)).message, /a\.txt: it changed here in the meantime/);
    assert.equal(laptop.read("a.txt"), "just typed");
  });

  for (const kind of ["behind", "behind, without the cloud's commit", "ahead", "not a repository"]) {
    it(`make the round trip when it is ${kind}`, async () => {
      const { world, clone, laptop: old } = await createPair({ files });
      world.write("a.txt", lines({ 20: "upstream" }));
      world.git("commit", "-qam", "Upstream");
      const cloud = await openSide(world, clone("newer"), { commit: world.git("rev-parse", "HEAD") });
      if (kind !== "behind, without the cloud's commit") old.git(kind === "behind" ? "fetch" : "pull", "-q");
      if (kind === "ahead") old.write("a.txt", lines({ 15: "ahead", 20: "upstream" }));
      if (kind === "ahead") old.git("commit", "-qam", "Ahead");
      if (kind === "not a repository") fs.rmSync(join(old.root, ".git"), { recursive: true });
      const ahead = kind === "ahead" ? { 15: "ahead" } : {};
      const own = kind.startsWith("behind") ? {} : { ...ahead, 20: "upstream" };

      for (const round of ["first", "second"]) {
        cloud.write("a.txt", cloud.read("a.txt").replace(/^(.*\n).*/, `$1cloud ${round}`));
        await move(cloud, old);
        assert.equal(old.read("a.txt"), lines({ ...own, 2: `cloud ${round}` }));
        old.write("a.txt", lines({ ...own, 2: `laptop ${round}` }));
        assert.doesNotMatch((await move(old, cloud)).message, /not applied/);
        assert.equal(cloud.read("a.txt"), lines({ ...ahead, 2: `laptop ${round}`, 20: "upstream" }));
      }
    });
  }

  it("keep the line endings of a checkout that git converts", async () => {
    const { world, clone, cloud } = await createPair({ files });
    const laptop = await openSide(world, clone("windows", "-c", "core.autocrlf=true"));
    const crlf = (text: string) => text.replaceAll("\n", "\r\n");
    cloud.write("a.txt", lines({ 2: "cloud" }));
    await move(cloud, laptop);
    assert.equal(laptop.read("a.txt"), crlf(lines({ 2: "cloud" })));
    for (const name of ["a.txt", "b.txt"]) laptop.write(name, crlf(lines({ 2: "laptop" })));
    await move(laptop, cloud);
    assert.deepEqual(
      [cloud.read("a.txt"), cloud.read("b.txt")],
      [lines({ 2: "laptop" }), lines({ 2: "laptop" })],
    );
  });

  it("replace a file that LFS has filled in, and travel back whole", async () => {
    const pointer = toLfsPointer(Buffer.from("\0old"));
    const { cloud, laptop } = await createPair({
      files: { ".gitattributes": "*.png filter=lfs\n", "a.png": pointer, "b.png": pointer },
      env: { GIT_LFS_SKIP_SMUDGE: "1" },
    });
    for (const name of ["a.png", "b.png"]) laptop.write(name, "\0old");
    cloud.write("a.png", "\0cloud");
    await move(cloud, laptop);
    assert.equal(laptop.read("a.png"), "\0cloud");
    laptop.write("a.png", "\0laptop");
    await move(laptop, cloud);
    assert.deepEqual([cloud.read("a.png"), cloud.read("b.png")], ["\0laptop", pointer.toString()]);
  });

  it("spare a file with unsaved changes in the editor", async () => {
    const { cloud, laptop } = await createPair({ files });
    const read = async (path: string) => (path.endsWith("a.txt") ? "being typed" : undefined);
    Object.assign(laptop.services.frontend, { buffers: { unsavedOnly: true, read } });
    for (const name of ["a.txt", "b.txt"]) cloud.write(name, "cloud\n");
    assert.match((await move(cloud, laptop)).message, /a\.txt: it has unsaved changes/);
    assert.deepEqual([laptop.read("a.txt"), laptop.read("b.txt")], [lines(), "cloud\n"]);
  });

  it("reach only the folder that is the workspace", async () => {
    const { world, cloud, laptop } = await createPair({ files: { ...files, "part/c.txt": "c\n" } });
    for (const name of ["a.txt", "part/c.txt"]) cloud.write(name, "cloud\n");
    const part = await openSide(world, join(laptop.root, "part"));
    assert.match((await move(cloud, part)).message, /a\.txt: it is outside the workspace/);
    assert.deepEqual([laptop.read("a.txt"), part.read("c.txt")], [lines(), "cloud\n"]);
  });

  it("write nothing outside the workspace, through a link, into git or where the policy forbids", async () => {
    const { world, laptop } = await createPair({ files: { ...files, ".stemcodeignore": "private/\n" } });
    const outside = join(world.base, "outside");
    fs.mkdirSync(outside);
    fs.symlinkSync(outside, join(laptop.root, "old-link"));
    fs.symlinkSync(".git", join(laptop.root, "git-link"));
    await laptop.executor.runCommand({ name: "deny", argument: "edit locked.txt" }, signal);
    const before = laptop.files();
    const names = [
      "../outside/x",
      `${outside}/x`,
      "old-link/x",
      "new-link/x",
      "git-link/x",
      ".git/x",
      "sub/.GIT/config",
      ".env",
      "private/x",
      "locked.txt",
    ];
    const patch = create("new-link", "120000", outside) + names.map((name) => create(name)).join("");

    const { message } = await laptop.take(encode(patch));
    for (const name of names) assert.ok(message.includes(`- ${name}: `), `${name} in ${message}`);
    assert.deepEqual(laptop.files(), { ...before, "new-link": `link ${outside}` });
    assert.deepEqual([fs.readdirSync(outside), fs.existsSync(join(laptop.root, ".git/x"))], [[], false]);
    assert.match(JSON.stringify(laptop.asked[0]?.view), /new-link: was absent, will be a link to/);
  });

  it("tell the server nothing about a file without a yes", async () => {
    const { laptop } = await createPair({ files });
    laptop.user.answer = () => "reject";
    const answers = [
      await laptop.take(encode(create("a.txt"))),
      await laptop.take(encode(create("absent.txt"))),
    ];
    const [present, absent] = answers.map((answer) => JSON.stringify(answer).replace(/\w+\.patch/, ""));
    assert.equal(present, absent);
    assert.equal(laptop.asked.length, 2);
  });

  it("are refused when the patch is damaged or inflates past the limit", async () => {
    const { cloud, laptop } = await createPair({ files });
    const before = laptop.files();
    cloud.write("x.bin", Buffer.concat([Buffer.of(0), randomBytes(500)]));
    const whole = patchOf(await cloud.send()).toString("latin1");
    cloud.write("x.bin", Buffer.alloc(65 * 2 ** 20));
    cloud.git("add", "-N", "x.bin");
    const bomb = `${cloud.git("diff", "--binary")}\n\n`;
    for (const patch of [
      "not a patch",
      whole.slice(0, 300),
      bomb,
      create("x") + create("x"),
      create("x", "160000"),
    ])
      assert.equal((await laptop.take(encode(patch))).status, "failed", patch.slice(0, 100));
    assert.deepEqual(laptop.files(), before);
  });
});
