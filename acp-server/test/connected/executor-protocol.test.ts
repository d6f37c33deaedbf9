import assert from "node:assert/strict";
import { needSandbox } from "../support/programs.ts";
import { eventually } from "../support/wait.ts";
import { KEY } from "./stand-in.ts";
import { attach, attachToStandIn, meetStandIn } from "./support.ts";

const command = (intentId: string, line: string) => ({
  intentId,
  tool: "shell_command",
  arguments: { command: line },
});

describe("a local executor", () => {
  beforeEach(function () {
    needSandbox(this);
  });

  it("runs an intent once through repeats and a lost stream, and posts its result until it is taken", async () => {
    const { world, server, user } = await attachToStandIn();
    const failures = [503, "drop", 500];
    server.replies.results = () => failures.shift() ?? { recorded: true };
    const intent = command("once", "echo ran >> log");
    server.send("assistant_delta", { text: "Working" }, "7");
    server.send("tool_intent", intent);
    server.send("tool_intent", intent);
    await user.see(/\[y\]es/);
    server.drop();
    assert.equal((await server.until("stream", 2)).headers["last-event-id"], "7");
    server.send("tool_intent", intent);
    user.answer("y", "y");
    await server.until("results", 4);
    await server.request("listChanges");
    server.send("tool_intent", intent);
    await server.until("results", 6);
    assert.equal(
      new Set(
        server
          .of("results")
          .toSpliced(4, 1)
          .map(({ body }) => JSON.stringify(body)),
      ).size,
      1,
    );
    assert.deepEqual([world.read("log"), user.questions()], ["ran\n", 1]);

    server.replies.results = ({ result }) => (result ? 413 : { recorded: true });
    server.send("tool_intent", command("large", "echo large"));
    assert.match((await server.until("results", 8)).body.output, /the server refused its result/);
  });

  it("paces progress, stops at a cancel, and reports and detaches at Ctrl-C", async () => {
    const { world, server, user } = await attachToStandIn();
    server.send("tool_intent", command("withdrawn", "touch ran"));
    await user.see(/\[y\]es/);
    server.send("intent_cancelled", { intentId: "withdrawn" });
    assert.equal((await server.resultOf("withdrawn")).result.status, "not_started");

    user.answer("y", "y");
    server.send("tool_intent", command("chatty", "while true; do echo tick; sleep 0.01; done"));
    const sent = () => server.of("progress").filter(({ body }) => body.intentId === "chatty");
    await eventually(() => sent().some(({ body }) => body.progress.text?.includes("tick")));
    server.send("intent_cancelled", { intentId: "chatty" });
    assert.equal((await server.resultOf("chatty")).result.status, "interrupted");
    assert.ok(
      sent()
        .slice(1)
        .every(({ at }, index) => at - sent()[index].at > 490),
    );

    server.send("tool_intent", command("slow", "touch started; sleep 600"));
    await eventually(() => world.exists("started"));
    user.child.kill("SIGINT");
    assert.equal(await user.exited, 0);
    assert.equal((await server.resultOf("slow")).result.status, "interrupted");
    assert.deepEqual(server.of("detach")[0].body, { executorId: "executor-1" });
    assert.ok(!world.exists("ran"));
  });

  it("gives way to another executor, and sends its changes only if the user agrees", async () => {
    const { world, server } = await meetStandIn({ files: { "a.txt": "one\n" }, git: true });
    world.write("a.txt", "two\n");
    for (const answer of ["n", "y"]) {
      const user = await attach(world, KEY);
      server.send("executor_replaced", { wantsHandover: true });
      await user.see(/Another executor has attached[^]*unpushed changes to the server\n {2}a\.txt\n/);
      user.answer(answer);
      assert.equal(await user.exited, 0);
      assert.equal(server.of("handover").length, answer === "y" ? 1 : 0);
    }
    assert.match(atob(server.of("handover")[0].body.handover.patch), /^-one\n\+two$/m);

    const user = await attach(world, KEY);
    server.replies.results = () => 409;
    await server.request("listChanges");
    assert.equal(await user.exited, 0);
    assert.match(user.output(), /Another executor has attached/);
    assert.deepEqual(server.of("detach"), []);
  });
});
