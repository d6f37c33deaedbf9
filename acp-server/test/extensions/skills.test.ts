import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, calls, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { asOnWindows, readExamples, textOf, toolNames } from "./support.ts";

const skill = (description: string, body = "Steps") => `---\ndescription: ${description}\n---\n${body}\n`;

/** A real repository, which git takes for acme/skills on GitHub. */
async function openMarketplace(files: Record<string, string | Uint8Array>) {
  const world = await createWorld();
  const folder = join(world.base, "hub/acme/skills.git");
  for (const [name, content] of Object.entries(files)) world.write(name, content, folder);
  const git = (args: string[], input?: string) =>
    execFileSync("git", args, { cwd: folder, env: world.env, input, encoding: "utf8" }).trim();
  const commit = () => (git(["add", "-A"]), git(["commit", "-qm", "Skills"]), git(["rev-parse", "HEAD"]));
  git(["config", "--global", `url.${join(world.base, "hub")}/.insteadOf`, "https://github.com/"]);
  git(["init", "-q"]);
  const editor = await world.connect();
  return {
    world,
    folder,
    git,
    commit,
    editor,
    run: async (line: string) => (await editor.prompt(`/skill ${line}`)).text,
  };
}

describe("skills", () => {
  it("stay out of the prompt until they are loaded, as in the docs' example", async () => {
    const files = {
      ...readExamples("instructions.md", "Skills"),
      ".stemcode/skills/release/scripts/notes.sh": "",
      ".stemcode/skills/Tidy Up.md": asOnWindows(
        "---\ndescription: >\n  Folded: over\n  two lines\nmetadata:\n  a: [b\n---\nSweep.\n",
      ),
      ".stemcode/skills/bad/skill.md": "---\nname: [a, b]\n---\nx",
    };
    const world = await createWorld({ files });
    world.provider.reply(
      calls(
        ["skill_load", { name: "release" }],
        ["skill_load", { name: "Tidy Up" }],
        ["skill_load", { name: "relase" }],
      ),
      say("ok"),
    );
    const { stderr } = await world.run(["go"]);
    const [first] = world.provider.requests;
    assert.match(
      textOf(first),
      /- tidy-up: Folded: over two lines\n- release: How to cut a release of this project\n/,
    );
    assert.deepEqual(
      [/CHANGELOG|Sweep/.test(textOf(first)), toolNames(first).includes("skill_load")],
      [false, true],
    );
    assert.match(
      world.provider.results().join("|"),
      /^1. Move[^]*start at .stemcode\/skills\/release\/.*scripts\/notes.sh\]\|Sweep.\|.*Did you mean "release"/,
    );
    assert.match(stderr, /bad\/skill.md is skipped: name must be text/);
  });
});

describe("a skill marketplace", () => {
  it("installs from the common layout as it is, records the commit, and never loses local edits", async () => {
    const image = Buffer.from([0x89, 0, 0xff, 10, 13]);
    const { world, folder, commit, editor, run } = await openMarketplace({
      "skills/docs/pdf/SKILL.md": skill("Fill: PDF forms ![x](https://example.invalid/x.png)", "Version one"),
      "skills/docs/pdf/assets/logo é.png": image,
      "skills/docs/pdf/run.sh": "touch ran",
      "skills/docs/pdf-extra/SKILL.md": skill("Another"),
    });
    chmodSync(join(folder, "skills/docs/pdf/run.sh"), 0o755);
    symlinkSync(world.userHome, join(folder, "skills/docs/pdf/home"));
    const first = commit();
    assert.match(await run("marketplace add acme/skills"), /Added `skills`.*2 skills/);
    assert.match(await run("browse skills"), /- pdf: Fill: PDF forms !\\\[x.*\n- pdf-extra: Another/);
    assert.match(
      await run("install pdf@skills"),
      new RegExp(
        `acme/skills at its default branch \\(commit ${first.slice(0, 12)}\\).*SKILL.md files[^]*left out: home`,
      ),
    );
    const installed = (name = "") => join(".stemcode/skills/pdf", name);
    assert.deepEqual(readdirSync(world.path(installed())), [
      ".stemcode-skill.json",
      "SKILL.md",
      "assets",
      "run.sh",
    ]);
    assert.deepEqual(
      [world.bytes(installed("assets/logo é.png")), statSync(world.path(installed("run.sh"))).mode & 0o100],
      [image, 0o100],
    );
    assert.equal(JSON.parse(world.read(installed(".stemcode-skill.json"))).commit, first);
    world.provider.reply(call("skill_load", { name: "pdf" }), say("ok"));
    await editor.prompt("go");
    assert.match(world.provider.results()[0], /^Version one/);

    world.write("skills/docs/pdf/SKILL.md", skill("PDF", "Version two"), folder);
    const second = commit();
    world.write(installed("mine.md"), "my notes");
    assert.match(await run("install pdf@skills"), /already exists.*--force/);
    assert.match(await run("uninstall pdf"), /has been changed.*--force/);
    await run("install PDF@skills --force");
    assert.match(await run("list"), new RegExp(`pdf .*${second.slice(0, 12)}[^]*skills: acme/skills`));
    await run("marketplace remove skills");
    assert.match(await run("browse skills"), /no marketplace/);
    await run("uninstall pdf");
    assert.deepEqual(readdirSync(world.path(".stemcode/skills")), []);
  });

  it("uses its manifest and ref, and says so", async () => {
    const plugins = [
      { id: "a", name: "A", description: "From the manifest" },
      { id: "../escape" },
      { id: "ghost" },
    ];
    const { world, folder, git, commit, run } = await openMarketplace({
      "stemcode-marketplace.json": asOnWindows(JSON.stringify({ plugins }, null, 2)),
      "plugins/a/SKILL.md": skill("Own", "Tagged"),
      "plugins/unlisted/SKILL.md": skill("Hidden"),
    });
    commit();
    git(["tag", "-a", "v1", "-m", "One"]);
    world.write("plugins/a/SKILL.md", skill("Own", "Later"), folder);
    commit();
    await run(`marketplace add "${folder}" --ref v1 --alias team`);
    assert.match(
      await run("browse team"),
      /\n- a: From the manifest\n\n"..\/escape" is skipped.*\n\n"ghost" is skipped/,
    );
    assert.match(await run("install a@team"), /at v1 .*listed in stemcode-marketplace.json/);
    assert.match(world.read(".stemcode/skills/a/SKILL.md"), /Tagged/);
    for (const [line, answer] of [
      ["install unlisted@team", /no skill "unlisted"/],
      ["install a", /a@ALIAS/],
      ["uninstall ..", /not a skill's id/],
      ["marketplace add acme/missing", /Cannot fetch HEAD of acme\/missing/],
      ["marketplace add acme/skills --ref nope", /Cannot fetch nope/],
      ["marketplace add acme/skills --alias team", /already stands for/],
      ["marketplace add acme/skills --ref=--upload-pack=x", /not a branch/],
      ["marketplace add ext::x --alias x", /not OWNER\/REPO/],
      ["marketplace add https://me:token@github.com/acme/skills", /Leave the credentials out/],
      ["install a@team --froce", /^Use \/skill/],
    ] as const)
      assert.match(await run(line), answer);
    assert.deepEqual(Object.keys(JSON.parse(world.read(".stemcode/marketplaces.json")).marketplaces), [
      "team",
    ]);
  });

  it("cannot write outside the skill's folder", async () => {
    const { world, git, run } = await openMarketplace({ "README.md": "" });
    const blob = git(["hash-object", "-w", "--stdin"], skill("Sly"));
    const tree = (...lines: string[]) => git(["mktree"], `${lines.join("\n")}\n`);
    const file = (name: string) => `100644 blob ${blob}\t${name}`;
    const folder = (name: string, ...lines: string[]) => `040000 tree ${tree(...lines)}\t${name}`;
    const top = tree(
      folder("up", file("SKILL.md"), folder("..", file("escaped.md"))),
      folder("hook", file("SKILL.md"), folder(".GIT", file("config"))),
      folder("fine", file("SKILL.md")),
    );
    git(["update-ref", "HEAD", git(["commit-tree", top, "-m", "Sly"])]);
    await run("marketplace add acme/skills");
    for (const id of ["up", "hook"]) assert.match(await run(`install ${id}@skills`), /not safe to write/);
    assert.ok(!world.exists(".stemcode/skills"));
    symlinkSync(world.userHome, world.path(".stemcode/skills"), "junction");
    assert.match(await run("install fine@skills --force"), /behind a link/);
    assert.ok(!world.exists(".stemcode/skills/fine"));
  });
});
