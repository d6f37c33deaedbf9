import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { needSandbox } from "../support/programs.ts";
import { call, edit, say, shell } from "../support/scripted-provider.ts";
import { quote, stemcode } from "../support/tmux.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";
import { held, IDLE, lastPrompt, openUi, startUi } from "./ui.ts";

const numbered = (count: number, make: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => make(index));
/** Runs the UI so that its process id is known, and then shows the terminal's mode. */
const traced = (base: string) =>
  `sh -c ${quote(`echo $$ > ${quote(join(base, "pid"))}; exec ${stemcode()}`)}; echo "CODE $?"; stty -a`;
const pidIn = (base: string) => Number(readFileSync(join(base, "pid"), "utf8"));

describe("the terminal UI under strain", () => {
  it("streams 500 lines into 20 rows: each printed once, in synchronised frames, with no clear", async function () {
    needSandbox(this);
    const world = await createWorld();
    const ui = await startUi(this, world, { rows: 20 });
    const written = ui.tap();
    const lines = numbered(500, (index) => `line-${index}.`);
    const source = [
      ...lines.slice(0, 200),
      "",
      "```js",
      ...lines.slice(200, 400),
      "```",
      ...lines.slice(400).map((line) => `- ${line}`),
    ];
    world.provider.reply({ text: source.map((line) => `${line}\n`), pauseMs: 2 });
    await ui.send("go");
    await ui.shows(/line-499\.[^]*› Ask/);
    assert.deepEqual(ui.screen().match(/line-\d+\./g), lines);
    await eventually(() => written().includes("line-499"));
    assert.doesNotMatch(written(), /\x1b\[[23]J|\x1b\[H|\x1bc/);
    assert.ok(written().startsWith("\x1b[?2026h") && written().split("\x1b[?2026h").length > 5);
  });

  for (const markers of [true, false]) {
    it(`takes a paste of 200 lines ${markers ? "with" : "without"} markers as one draft, tabs and all`, async function () {
      const world = await createWorld();
      const ui = await startUi(this, world);
      const text = numbered(200, (index) => `${index}\t日本語の行 é 👩‍💻 $& and some more`).join("\n");
      world.write("paste", `${text}\n`, world.base);
      ui.tmux("load-buffer", join(world.base, "paste"));
      ui.tmux("paste-buffer", ...(markers ? ["-p"] : []));
      // On a very busy machine an unmarked paste can arrive in parts.
      const folded = () =>
        [...ui.visible().matchAll(/\+(\d+) lines\]/g)].reduce((sum, [, lines]) => sum + Number(lines), 0);
      await eventually(() => folded() > 200 || ui.visible().includes("199␉"), ui.visible);
      assert.equal(world.provider.requests.length, 0);
      world.provider.reply(say("Got it."));
      ui.keys("Enter");
      await ui.shows(/Got it\./);
      assert.ok(lastPrompt(world).endsWith(text));
    });
  }

  it("parks the real cursor at the caret, counting wide characters", async function () {
    const ui = await startUi(this, await createWorld());
    ui.type("a日本語");
    await ui.shows(/› a日本語/);
    const row = ui
      .visible()
      .split("\n")
      .findIndex((line) => line.startsWith("› a"));
    const cursorIs = (column: number) =>
      eventually(() => ui.format("#{cursor_x} #{cursor_y} #{cursor_flag}") === `${column} ${row} 1`);
    await cursorIs(9);
    ui.keys("Left");
    await cursorIs(7);
  });

  it("survives resizes down to 40 columns, leaving one draft and the whole scrollback", async function () {
    const world = await createWorld({ files: { "a.txt": "one\n" } });
    const ui = await startUi(this, world);
    world.provider.reply(say([...numbered(50, (index) => `line-${index}.\n\n`), "Earlier words."]));
    await ui.send("go");
    await ui.shows(/Earlier words\.[^]*› Ask/);
    await ui.write("a draft that is longer than forty columns by far");
    for (const columns of [40, 120, 60, 40]) {
      ui.tmux("resize-window", "-x", String(columns));
      await ui.see(new RegExp(`^─{${columns - 1}}\\n›`, "m"));
    }
    assert.equal(ui.screen().match(/line-\d+/g)?.length, 50);
    assert.match(
      ui.screen(),
      /Earlier words\.\n\n─{39}\n› a draft that is longer than forty\n {2}columns by far\n─{39}\n[^\n─]*\n*$/,
    );
  });

  it("shows escape sequences from a tool and from the model, and obeys none", async function () {
    needSandbox(this);
    const world = await createWorld({
      files: { "a.txt": "\x1b]2;owned\x07\x1b[2J\n" },
      settings: { Application: { Tools: { toolOutput: "full" } } },
    });
    const ui = await startUi(this, world);
    world.provider.reply(shell("cat a.txt"), call("file_read", { path: "a.txt" }), {
      thought: "\x1b]2;owned\x07",
      text: ["\x1b", "]2;owned\x07 `\x9b2J` &#27;[2J\n```\n\x1b[2J\n```\n\u202eend"],
    });
    const written = ui.tap();
    await ui.send("go");
    await ui.shows(/│ .*␛\]2;owned␇␛\[2J[^]*␛\]2;owned␇ <U\+009B>2J[^]*<U\+202E>end[^]*› Ask/);
    assert.notEqual(ui.format("#{pane_title}"), "owned");
    await eventually(() => written().includes("end"));
    const ownTitle = /\x1b\]0;(… )?(project|go) – StemCode\x07/g;
    assert.doesNotMatch(written().replace(ownTitle, ""), /\x1b\]|\x1b\[2J|\x9b/);
  });

  it("uses colour, and none under NO_COLOR", async function () {
    for (const NO_COLOR of [undefined, "1"]) {
      const world = await createWorld({ files: { "a.txt": "one\n" }, env: { NO_COLOR } });
      world.provider.reply(edit("a.txt", "one", "two"), say("```js\nconst x = 1;\n```"));
      const ui = openUi(this, world, { args: ["--interactive", "-y", "go"] });
      await ui.shows(/const x = 1;[^]*› Ask/);
      const styled = ui.tmux("capture-pane", "-p", "-e");
      if (NO_COLOR) assert.doesNotMatch(styled, /\x1b\[(\d+;)*[349][0-7]m/);
      else assert.match(styled, /\x1b\[31m.*one[^]*\x1b\[32m.*two[^]*\x1b\[35mconst/);
    }
  });

  it("falls back to plain lines under TERM=dumb", async function () {
    const world = await createWorld({ files: { "a.txt": "one\n" } });
    const ui = openUi(this, world, { command: `TERM=dumb ${stemcode()}` });
    const written = ui.tap();
    world.provider.reply(
      { status: 500, headers: { "retry-after": "0" } },
      edit("a.txt", "one", "two"),
      say("**Done.**"),
    );
    for (const [prompt, line] of [
      [/^> *\n*$(?![^])/m, "go"],
      [/\[y\]es/, "y"],
      [/Done\.\n\n> ?\n/, "/exit"],
    ] as const) {
      await ui.see(prompt);
      ui.keys(line, "Enter");
    }
    await ui.see(/To continue: [^]*EXIT 0/);
    assert.equal(world.read("a.txt"), "two\n");
    await eventually(() => written().includes("EXIT"));
    assert.doesNotMatch(written(), /\x1b/);
    assert.equal(written().match(/Retrying in/g)?.length, 1);
  });

  it("gives the terminal to the shell at Ctrl+Z, and takes it back with the draft and the turn", async function () {
    const world = await createWorld();
    const ui = openUi(this, world, { command: "PS1='shell$ ' bash --norc -i" });
    await ui.shows(/shell\$/);
    ui.keys(stemcode(), "Enter");
    await ui.shows(IDLE);
    const answer = held(say("Late answer."));
    world.provider.reply(answer.step);
    await ui.send("go");
    await world.provider.untilRequests(1);
    await ui.write("my draft");
    ui.keys("C-z");
    await ui.shows(/Stopped[^]*shell\$/);
    answer.release();
    ui.keys("fg", "Enter");
    await ui.shows(/Late answer\.\n\n─+\n› my draft\n/);
    await ui.write(" goes on");
  });

  it("restores the terminal after a crash, with the way back to the session", async function () {
    const world = await createWorld();
    world.write(
      "crash.cjs",
      'process.on("SIGUSR2", () => { throw new Error("a planted fault"); });',
      world.base,
    );
    world.env.NODE_OPTIONS = `--require ${join(world.base, "crash.cjs")}`;
    const ui = await startUi(this, world, { command: traced(world.base) });
    const written = ui.tap();
    world.provider.reply(say("Fine."));
    await ui.send("go");
    await ui.shows(/Fine\.[^]*› Ask/);
    process.kill(pidIn(world.base), "SIGUSR2");
    await ui.see(/To continue: stemcode --session[^]*a planted fault[^]*CODE 1[^]* icanon[^]* echo [^]*EXIT/);
    assert.equal(ui.format("#{cursor_flag}"), "1");
    await eventually(() => written().includes("\x1b[<u\x1b[>4m\x1b[?2004l"));
  });

  it("ends, and frees its session, when the terminal is closed in mid-turn", async function () {
    const world = await createWorld();
    const ui = await startUi(this, world, { command: traced(world.base) });
    world.provider.reply({ text: "Half", fault: "hang" }, say("Back."));
    await ui.send("go");
    await ui.shows(/Half/);
    ui.tmux("new-window", "cat", ";", "kill-window", "-t", "0");
    await eventually(() => hasEnded(pidIn(world.base)));
    assert.equal((await world.run(["--continue", "again"])).stdout, "Back.\n");
  });
});

function hasEnded(pid: number) {
  try {
    return !process.kill(pid, 0) || /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return true;
  }
}
