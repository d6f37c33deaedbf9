import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { ROUTES } from "@stemcode/core/protocol/server/routes";
import { say } from "../support/scripted-provider.ts";
import { createApi, NO_PROVIDER, startServer } from "../support/server.ts";
import { createWorld } from "../support/world.ts";

const errorOf = async (response) => [response.status, (await response.json()).error.code];

describe("access to the server", () => {
  it("guards every route against no token, a revoked one and another workspace's", async () => {
    const server = await startServer(await createWorld());
    const [owner, outsider, former] = await Promise.all([
      server.signIn(),
      server.signIn("guest", "other"),
      server.signIn("former"),
    ]);
    const key = await owner.create();
    await former.get(`/sessions/${key}`);
    assert.equal((await server.run(["token", "former", "--revoke"])).code, 0);
    const before = await owner.get(`/sessions/${key}`);

    for (const { route } of Object.values(ROUTES)) {
      const [method, path] = route.split(" ");
      const statusOf = async (token, workspace) =>
        (
          await createApi(server.url, token, workspace).raw(
            method,
            path.replace(":key", key),
            method === "POST" ? {} : undefined,
          )
        ).status;
      assert.equal(await statusOf(undefined, "team"), 401, route);
      assert.equal(await statusOf("stc_guess", "team"), 401, route);
      assert.equal(await statusOf(former.token, "team"), 401, route);
      if (path === "/workspaces") continue;
      assert.equal(await statusOf(outsider.token, "team"), 403, route);
      assert.equal(await statusOf(owner.token, undefined), 403, route);
      if (path.includes(":key")) assert.equal(await statusOf(outsider.token, "other"), 404, route);
    }
    assert.deepEqual(await owner.get(`/sessions/${key}`), before);
    assert.deepEqual((await outsider.get("/sessions")).sessions, []);
    assert.deepEqual((await outsider.get("/workspaces")).workspaces, [{ id: "other" }]);
  });

  it("ends a revoked user's open streams, and nobody else's", async () => {
    const world = await createWorld();
    const server = await startServer(world);
    const [stays, goes] = await Promise.all([server.signIn("stays"), server.signIn("goes")]);
    const key = await stays.create();
    const [kept, cut] = [await stays.stream(key), await goes.attach(key)];
    await server.run(["token", "goes", "--revoke"]);
    await cut.ended;
    world.provider.reply(say("Private."));
    await stays.send(key, "Hello");
    await kept.next("turn_complete");
    assert.deepEqual([kept.text(), cut.text()], ["Private.", ""]);
  });

  it("prints a token alone, and keeps it in no file and no log", async () => {
    const server = await startServer(await createWorld());
    const { stdout, stderr } = await server.run(["token", "dev", "--workspace", "a", "--workspace", "b"]);
    assert.match(stdout, /^\S{40,}\n$/);
    assert.equal(stderr, "");
    const api = createApi(server.url, stdout.trim(), "b");
    assert.deepEqual((await api.get("/workspaces")).workspaces, [{ id: "a" }, { id: "b" }]);
    await api.create();
    const { route, user, workspace, status } = await server.untilLog(
      "request",
      (entry) => entry.route === "createSession",
    );
    assert.deepEqual([route, user, workspace, status], ["createSession", "dev", "b", 200]);
    const files = readdirSync(server.home, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const kept = files.map((file) => file.name + readFileSync(join(file.parentPath, file.name), "latin1"));
    assert.ok(files.length > 0 && !(kept.join() + JSON.stringify(server.logs)).includes(api.token));
  });

  it("names the cause of a bad request", async () => {
    const server = await startServer(await createWorld(), { args: ["--max-body", "1"] });
    const api = await server.signIn();
    const key = await api.create();
    const messages = `/sessions/${key}/messages`;
    const refusals: [string, string, unknown, number, RegExp][] = [
      ["POST", messages, "{", 400, /not valid JSON/],
      ["POST", messages, { text: 7 }, 400, /expected string[^]*text/],
      ["POST", messages, { text: " " }, 400, /empty/],
      ["POST", `/sessions/${key}/execution`, { mode: "moon" }, 400, /"local"\|"cloud"/],
      ["POST", `/sessions/${key}/requests`, { method: "session/delete", params: {} }, 400, /method/],
      [
        "POST",
        `/sessions/${key}/requests`,
        { method: "session/set_mode", params: { modeId: "x" } },
        400,
        /no profile "x"/,
      ],
      ["GET", "/sessions?limit=-1", undefined, 400, /whole number/],
      ["GET", "/sessions/..%2Ftokens", undefined, 404, /no session/],
      ["GET", "/nothing", undefined, 404, /openapi/],
    ];
    for (const [method, path, body, status, message] of refusals) {
      const response = await api.raw(method, path, body);
      assert.equal(response.status, status, path);
      assert.match((await response.json()).error.message, message);
    }
    // Neither body ever ends, so the refusal cannot have waited for it.
    for (const [length, sent] of [
      [{ "content-length": 1e10 }, "{"],
      [{}, " ".repeat(1024 * 1024 + 1)],
    ] as const) {
      const headers = { authorization: `Bearer ${api.token}`, "x-business-profile-id": "team", ...length };
      const upload = request(`${server.url}/v1${messages}`, { method: "POST", headers, agent: false });
      upload.on("error", () => {}).write(sent);
      const [response] = await once(upload, "response");
      assert.equal(response.statusCode, 413);
      assert.match(await text(response), /limit of 1 MB/);
    }
    const resumed = await api.raw("GET", `/sessions/${key}/stream`, undefined, {
      headers: { "last-event-id": "x" },
    });
    assert.deepEqual(await errorOf(resumed), [400, "usage"]);
    assert.equal((await api.raw("POST", "/sessions", '\uFEFF{"execution":"local"}\r\n')).status, 200);
    assert.deepEqual((await api.get(`/sessions/${key}`)).transcript, []);
  });

  it("limits each token's requests, and a stranger's, apart", async () => {
    const server = await startServer(await createWorld(), { args: ["--rate-limit", "3"] });
    const [eager, calm] = await Promise.all([server.signIn("eager"), server.signIn("calm")]);
    for (const [api, usual] of [
      [eager, 200],
      [createApi(server.url, "wrong", "team"), 401],
    ] as const) {
      for (let count = 0; count < 3; count++) assert.equal((await api.raw("GET", "/sessions")).status, usual);
      const over = await api.raw("GET", "/sessions");
      assert.ok(Number(over.headers.get("retry-after")) > 0);
      assert.deepEqual(await errorOf(over), [429, "rate_limited"]);
    }
    await calm.get("/sessions");
  });

  it("refuses to start wrongly, with the cure", async () => {
    const world = await createWorld();
    const server = await startServer(world);
    const refusals: [string[], object, RegExp][] = [
      [["serve"], NO_PROVIDER, /no model provider.*--onboard/],
      [["serve", "--port", "http"], {}, /--port cannot be "http"/],
      [["serve", "--port", String(server.port)], {}, /Cannot listen.*another --host or --port/],
      [["serve", "--port", "0"], { STEMCODE_HOME: server.home }, /another|already/i],
      [["serve", "--database", "mysql://x"], {}, /postgres:\/\//],
      [["serve", "token", "dev"], {}, /--workspace ID/],
      [["serve", "token", "dev", "--workspace", "a\r\nb"], {}, /--workspace ID/],
      [["serve", "token", "nobody", "--revoke"], {}, /nobody has no token/],
    ];
    for (const [args, env, message] of refusals) {
      const { code, stdout, stderr } = await world.run(args, { env });
      assert.deepEqual([code === 0, stdout], [false, ""], args.join(" "));
      assert.match(stderr, message);
    }
  });

  it("reports health and counts, which name nobody", async () => {
    const world = await createWorld();
    const server = await startServer(world);
    const api = await server.signIn("someone", "their-team");
    const key = await api.create();
    world.provider.reply(say("Hi."));
    await api.stream(key);
    await api.send(key, "Hello");
    await server.untilLog("turn_ended");
    assert.deepEqual(await (await fetch(`${server.url}/healthz`)).json(), { status: "ok" });
    const metrics = await (await fetch(`${server.url}/metrics`)).text();
    for (const line of [
      'turns_total{outcome="end_turn"} 1',
      "open_streams 1",
      "running_turns 0",
      'tokens_total{direction="output"} 10',
    ])
      assert.ok(metrics.includes(`\nstemcode_${line}\n`), line);
    assert.doesNotMatch(metrics, new RegExp(`someone|their-team|${key}`));
    assert.doesNotMatch(JSON.stringify(server.logs), /Hello|"event":"text"/);
  });
});
