// The examples of docs/building/sdk.md, as a user runs them: in a project that has installed the packed tarball.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { packTarball } from "../../../scripts/package/npm-tarball.mjs";
import { call, edit, say, shell } from "../support/scripted-provider.ts";
import { createWorld, REPOSITORY } from "../support/world.ts";

const PAGE = readFileSync(join(REPOSITORY, "docs/building/sdk.md"), "utf8");
const example = (language: string) => new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "m").exec(PAGE)![1]!;
const files = { "greeting.txt": "hi\n" };

describe("the packed SDK", () => {
  let project: string;
  before(async function () {
    this.timeout(120_000);
    project = mkdtempSync(join(tmpdir(), "stemcode-consumer-"));
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    const tarball = await packTarball(project);
    await execa("npm", ["install", "--offline", "--no-audit", "--no-fund", tarball], { cwd: project });
  });
  after(() => rmSync(project, { recursive: true, force: true }));

  it("type-checks the example in a strict project with no other package, and runs it", async () => {
    const compilerOptions = {
      strict: true,
      exactOptionalPropertyTypes: true,
      skipLibCheck: false,
      module: "nodenext",
      target: "es2022",
      types: [],
    };
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    writeFileSync(join(project, "example.ts"), example("ts"));
    // The compiler reports an expected error that does not come, as it would not if these types were `any`.
    writeFileSync(
      join(project, "wrong.ts"),
      `import type { SessionUpdate, Session } from "stemcode";
       // @ts-expect-error
       export const update: SessionUpdate = { sessionUpdate: "no_such_kind" };
       // @ts-expect-error
       export const send = (session: Session) => session.prompt(7);`,
    );
    await execa(process.execPath, [join(REPOSITORY, "node_modules/typescript/bin/tsc"), "-p", project]);

    const world = await createWorld({ files });
    world.provider.reply(
      call("custom__ticket", { id: 7 }),
      edit("greeting.txt", "hi", "hello"),
      shell("rm greeting.txt"),
      say("Fixed."),
    );
    const { stdout } = await execa(process.execPath, [join(project, "example.js")], {
      cwd: world.root,
      env: world.env,
      extendEnv: false,
    });
    assert.deepEqual(stdout.split("\n"), [
      "Calls: custom__ticket",
      "Asks: ticket",
      "Calls: search_and_replace",
      "Asks: Edit greeting.txt",
      "Calls: shell_command",
      "Asks: rm greeting.txt",
      "Fixed.",
      `modified: ${join(world.root, "greeting.txt")}`,
    ]);
    assert.equal(world.provider.results()[0], '{"id":7,"text":"The greeting should say hello."}');
    assert.match(world.provider.results()[2]!, /Only edit files\./);
    assert.equal(world.read("greeting.txt"), "hi\n");
  });

  it("runs the example of --jsonl", async () => {
    const world = await createWorld({ files });
    world.provider.reply(edit("greeting.txt", "hi", "hello"), say("Fixed."));
    const PATH = join(project, "node_modules/.bin") + delimiter + world.env.PATH;
    const { stdout } = await execa("bash", ["-ec", example("sh")], {
      cwd: world.root,
      env: { ...world.env, PATH },
      extendEnv: false,
    });
    const { status, response, changedFiles } = JSON.parse(stdout);
    assert.deepEqual([status, response, changedFiles], ["ok", "Fixed.", ["greeting.txt"]]);
    const updates = world
      .read("turn.jsonl")
      .trim()
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    assert.deepEqual(
      updates.filter((update) => !update.sessionUpdate),
      [],
    );
    assert.equal(updates.find((update) => update.sessionUpdate === "tool_call").name, "search_and_replace");
    const chunks = updates.filter((update) => update.sessionUpdate === "agent_message_chunk");
    assert.equal(chunks.map(({ content }) => content.text).join(""), "Fixed.");

    world.provider.reply({ status: 401 });
    for (const [args, errorCode] of [
      [["again"], "provider_auth"],
      [["--no-such-option"], "usage"],
    ] as const) {
      const failed = await world.run(["--jsonl", ...args]);
      assert.equal(JSON.parse(failed.stdout.trim().split("\n").at(-1)!).errorCode, errorCode);
    }
  });
});
