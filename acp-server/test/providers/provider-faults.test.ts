import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { afterTest } from "../support/cleanup.ts";
import { call, say } from "../support/scripted-provider.ts";
import { API_KEY, createWorld } from "../support/world.ts";

const NOW = { "retry-after": "0" };

describe("a chat-completions provider", () => {
  it("gets our key and project, and nothing from OPENAI_* variables", async () => {
    const world = await createWorld({
      env: {
        STEMCODE_PROJECT_NAME: "Café\r\nx: y",
        STEMCODE_REASONING: "HIGH",
        OPENAI_ORG_ID: "org-1",
        OPENAI_CUSTOM_HEADERS: "x-leak: 1",
      },
    });
    world.provider.reply(say("ok"));
    await world.run(["go"], { env: { STEMCODE_BASE_URL: `${world.provider.url}/` } });
    const [headers] = world.provider.headers;
    assert.deepEqual(
      [headers.authorization, headers["x-project"]],
      [`Bearer ${API_KEY}`, "Caf%C3%A9%0D%0Ax: y"],
    );
    assert.doesNotMatch(JSON.stringify(headers), /org-1|leak/);
    assert.equal(world.provider.requests[0].reasoning_effort, "high");
  });

  it("is retried after a rate limit, a 5xx, a reset, a cut stream and an error in the stream", async () => {
    const world = await createWorld();
    const faults = [
      [{ status: 429, headers: { "retry-after": "1" } }, /Retrying in 1 s.*\n.*limiting/],
      [{ status: 503, body: "<html>Bad gateway</html>" }, /503: Bad gateway/],
      [{ text: "Half", fault: "reset" }, /broke off/],
      [{ text: ["Half", " more"], fault: "cut" }, /no finish reason/],
      [{ events: [{ error: { message: "Overloaded", code: 502 } }] }, /Overloaded/],
    ] as const;
    for (const [fault, notice] of faults) {
      world.provider.reply(fault as any, say("Whole."));
      const { result, stderr } = await world.json(["go"]);
      assert.deepEqual([result.response, result.metrics.providerRetryCount], ["Whole.", 1]);
      assert.match(stderr, notice);
      assert.deepEqual(world.provider.requests.at(-1), world.provider.requests.at(-2));
    }
  });

  it("that drops a kept connection gets the request again at once, with no warning", async () => {
    const world = await createWorld();
    const used = new WeakSet();
    let drops = 0;
    const front = createServer((incoming, outgoing) => {
      if (used.has(incoming.socket)) {
        drops++;
        return void incoming.socket.destroy();
      }
      used.add(incoming.socket);
      const upstream = request(new URL(incoming.url!, world.provider.url), { method: incoming.method });
      incoming
        .pipe(upstream)
        .on("response", (reply) => reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers)));
    });
    await once(front.listen(0, "127.0.0.1"), "listening");
    afterTest(() => void front.close());
    world.provider.reply(call("directory_list"), call("search_files", { glob: "*" }), say("ok"));
    const env = { STEMCODE_BASE_URL: `http://127.0.0.1:${(front.address() as any).port}/v1` };
    const { result } = await world.json(["go"], { env });
    assert.deepEqual([result.response, result.metrics.providerRetryCount, drops > 0], ["ok", 0, true]);
  });

  it("fails the run when the retries are used up, even if the last reply was only cut", async () => {
    const world = await createWorld();
    world.provider.reply(...Array.from({ length: 5 }, () => ({ status: 500, headers: NOW })), {
      text: "Half",
      fault: "cut",
    });
    const { code, stdout, stderr } = await world.run(["go"]);
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, /stemcode: The reply from .* broke off/);
  });

  it("is not retried after a refusal, whose body is shown in any shape, without the key", async () => {
    const world = await createWorld();
    for (const [status, body, message] of [
      [401, { error: { message: `Bad key ${API_KEY}` } }, /Bad key \[REDACTED:/],
      [400, { message: "flat body" }, /flat body/],
      [400, [{ error: { message: "in an array" } }], /in an array/],
    ] as const) {
      world.provider.reply({ status, body });
      const { code, result } = await world.json(["go"]);
      assert.equal(code, 1);
      assert.match(result.message, message);
    }
  });

  it("that is down fails with the cure", async () => {
    const world = await createWorld();
    await world.provider.close();
    const { code, result } = await world.json(["go"]);
    assert.deepEqual([code, result.errorCode], [1, "provider_unreachable"]);
    assert.match(result.message, /ECONNREFUSED.*running/);
  });

  it("that goes silent is given up on after httpClientTimeoutSeconds", async () => {
    const world = await createWorld({
      settings: { Application: { Tools: { httpClientTimeoutSeconds: 1 } } },
    });
    world.provider.reply({ text: "Half", fault: "hang" });
    assert.match((await world.json(["go"])).result.message, /silent for 1 s/);
  });

  it("can be cancelled while we wait to retry", async () => {
    const world = await createWorld();
    world.provider.reply({ status: 429, headers: { "retry-after": "200" } });
    const editor = await world.connect();
    const turn = editor.prompt("go");
    await editor.until(() => editor.notices().length > 0);
    await editor.cancel();
    assert.equal((await turn).stopReason, "cancelled");
  });

  it("may send calls without an index, and finish with stop", async () => {
    const world = await createWorld({ files: { "a.txt": "alpha", "b.txt": "beta" } });
    const piece = (id, path) => ({
      choices: [
        {
          delta: {
            tool_calls: [{ id, function: { name: "file_read", arguments: JSON.stringify({ path }) } }],
          },
        },
      ],
    });
    world.provider.reply(
      {
        events: [
          piece("x", "a.txt"),
          piece("y", "b.txt"),
          { choices: [{ delta: {}, finish_reason: "stop" }] },
        ],
      },
      say("ok"),
    );
    await world.run(["go"]);
    assert.match(world.provider.results().join(" "), /alpha.*beta/s);
  });

  it("is reached through the proxy that the environment names", async () => {
    const world = await createWorld();
    const asked: string[] = [];
    const proxy = createServer().on("connect", (request, socket) => {
      asked.push(request.url!);
      const upstream = connect(Number(new URL(world.provider.url).port), "127.0.0.1", () =>
        socket.write("HTTP/1.1 200 OK\r\n\r\n"),
      );
      socket
        .on("error", () => {})
        .pipe(upstream)
        .on("error", () => {})
        .pipe(socket);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    afterTest(() => void proxy.close());
    world.provider.reply(say("ok"));
    const env = {
      HTTP_PROXY: `http://127.0.0.1:${(proxy.address() as any).port}`,
      STEMCODE_BASE_URL: "http://model.invalid/v1",
    };
    const { stdout, stderr } = await world.run(["go"], { env });
    assert.equal(stdout, "ok\n", stderr);
    assert.ok(asked.length > 0 && asked.every((host) => host === "model.invalid:80"));
  });
});
