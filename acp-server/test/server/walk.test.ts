// Seeded calls to the API in any order, with replicas killed and drained under them. STEMCODE_TEST_SEED gives another.
import assert from "node:assert/strict";
import { createDatabase } from "../support/postgres.ts";
import { calls, contentOf, say } from "../support/scripted-provider.ts";
import { createApi, startServer, type Stream } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";

const SEED = Number(process.env.STEMCODE_TEST_SEED ?? 1);
const STEPS = Number(process.env.STEMCODE_TEST_STEPS ?? 120);
const STEPS_PER_DEATH = 30;

for (const store of ["files", "PostgreSQL"])
  it(`a random walk of a server's API on ${store} loses nothing and repeats nothing`, async function () {
    let state = SEED;
    const below = (count: number) => (state = (state * 48_271) % 2_147_483_647) % count;
    const world = await createWorld();
    const database = store === "files" ? undefined : (await createDatabase(this)).url;
    const servers = await Promise.all((database ? [1, 2] : [1]).map(() => startServer(world, { database })));
    const token = await servers[0].token();
    const api = () => createApi(servers[below(servers.length)].url, token, "team");
    const key = await api().create();

    // Each command is asked for once, so one that comes under two ids has been sent twice.
    let commands = 0;
    const command = (): [string, object] => ["shell_command", { command: `run-${++commands}` }];
    world.provider.reply(function model({ messages }) {
      const last = messages.at(-1);
      if (contentOf(last).endsWith("Last")) return say("Bye.");
      world.provider.reply(model);
      return last.role === "tool" ? say("Done.") : calls(command(), command());
    });

    const sent: string[] = [];
    const cancelled = new Set<string>();
    const acknowledged = new Map<string, string>();
    const streams: { executor: string; stream: Stream }[] = [];
    const answered = new Set<string>();
    const current = () => streams.at(-1)!;
    const toCommand = ({ arguments: input, params }) => input?.command ?? params.argument;
    const intentsOf = (stream: Stream) => [...stream.all("tool_intent"), ...stream.all("executor_request")];

    async function connect(executor: string, lastEventId?: string) {
      streams.push({ executor, stream: await api().stream(key, { executor, lastEventId }) });
    }
    async function attach() {
      await connect((await api().post(`/sessions/${key}/attach`, { methods: ["runCommand"] })).executorId);
    }
    async function reconnect() {
      const { executor, stream } = current();
      await stream.close();
      await connect(executor, below(2) ? stream.lastId() : undefined);
    }
    async function answer() {
      const { executor: executorId, stream } = current();
      for (const intent of intentsOf(stream).filter(({ intentId }) => !answered.has(intentId))) {
        const { intentId, context } = intent;
        const output = `output of ${toCommand(intent)}.`;
        const result = context ? undefined : { message: output };
        const body = { executorId, intentId, status: "ok", output, result };
        const replies = await Promise.all([1, 2].map(() => api().post(`/sessions/${key}/results`, body)));
        assert.ok(!replies.every(({ recorded }) => recorded), "a result was recorded twice");
        if (replies.some(({ recorded }) => recorded))
          acknowledged.set(output, context?.turnId ?? toCommand(intent));
        answered.add(intentId);
      }
    }
    async function send(prefix = below(4) ? "" : "!") {
      const turnId = `m${sent.length}`;
      await Promise.all([1, 2].map(() => api().send(key, prefix + turnId, { turnId })));
      sent.push(prefix + turnId);
    }
    async function cancel() {
      const turnId = `m${sent.length - 1 - below(3)}`;
      cancelled.add(turnId);
      await api().post(`/sessions/${key}/cancel`, { turnId });
    }
    async function replaceServer() {
      const index = below(servers.length);
      await servers[index].kill(below(3) ? "SIGKILL" : "SIGTERM");
      servers[index] = await startServer(world, { database });
      await reconnect();
    }
    const relay = () => api().post(`/sessions/${key}/requests`, { method: "_stemcode/model", params: {} });

    await attach();
    const moves = [send, answer, answer, answer, answer, answer, cancel, reconnect, attach, relay];
    for (let step = 1; step <= STEPS; step++)
      await (step % STEPS_PER_DEATH === 0 ? replaceServer : moves[below(moves.length)])();
    await eventually(async () => (await answer(), (await api().get(`/sessions/${key}`)).status === "idle"));
    await api().send(key, "Last", { turnId: "Last" });
    const watcher = await api().stream(key, { lastEventId: "0" });
    await eventually(() => watcher.all("turn_complete").at(-1)?.turnId === "Last");

    const { transcript } = await api().get(`/sessions/${key}`);
    const texts = (role?: string) =>
      transcript.flatMap((item) => ((role ?? item.role) === item.role ? item.text : []));
    assert.deepEqual(texts("user"), [...sent, "Last"]);
    assert.deepEqual(
      watcher.events
        .filter(({ type }) => type.startsWith("turn_"))
        .map(({ type, data }) => [type === "turn_started", data.turnId]),
      [...sent, "Last"].flatMap((text) => [true, false].map((starts) => [starts, text.replace("!", "")])),
    );
    // Only a !command whose executor was replaced may fail.
    for (const { message } of watcher.all("turn_error")) assert.match(message, /outcome is unknown/);
    const deliveries = streams.flatMap(({ executor, stream }) =>
      intentsOf(stream).map((intent) => [toCommand(intent), `${executor} ${intent.intentId}`] as const),
    );
    const latest = new Map(deliveries);
    for (const [name, to] of deliveries) assert.equal(to, latest.get(name), `${name} was sent twice`);
    assert.ok(acknowledged.size > 0);
    for (const [output, turnId] of acknowledged)
      assert.ok(cancelled.has(turnId) || texts().includes(output), `${output} was lost`);
    for (const { logs } of servers)
      assert.deepEqual(
        logs.filter(({ level }) => level === "error"),
        [],
      );
  });
