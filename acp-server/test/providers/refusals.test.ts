// What would otherwise fail every later request of a session, since the history goes with each.
import assert from "node:assert/strict";
import { call, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { serve } from "./support/serve.ts";
import { PNG, useVendor } from "./support/vendor.ts";

const refuse = (message: string) => ({
  status: 400,
  body: { error: { message, type: "invalid_request_error" } },
});
const image = (mark: string) => ({
  type: "image" as const,
  mimeType: "image/png",
  data: Buffer.concat([PNG, Buffer.from(mark)]).toString("base64"),
});

describe("a refused image", () => {
  it("is left out, and the others stay", async () => {
    const { vendor, world } = await useVendor("anthropic", "claude-opus-4-6");
    const editor = await world.connect();
    const marks = ["a", "b", "c", "d"];
    const send = async (mark: string, ...refusals: string[]) => {
      vendor.reply(...refusals.map(refuse), say("Seen."));
      await editor.prompt([{ type: "text", text: "look" }, image(mark)]);
      return marks.filter((one) => JSON.stringify(vendor.last()).includes(image(one).data)).join("");
    };
    const tooLarge =
      "messages.2.content.1.image.source.base64.data: At least one of the image dimensions exceed max allowed size";
    assert.equal(await send("a"), "a");
    assert.equal(await send("b", `${tooLarge}: 8000 pixels`), "a");
    assert.match(JSON.stringify(vendor.last()), /An image is left out here/);
    assert.match(editor.notices().join("\n"), /1 image is left out: Anthropic refuses it/);
    assert.equal(await send("c"), "ac");
    // Where there are too many, the old ones give way.
    assert.equal(await send("d", `${tooLarge} for many-image requests: 2000 pixels`), "d");
  });

  it("is the older one where the body has too many bytes, and the window stays", async () => {
    const { vendor, world } = await useVendor("anthropic", "claude-opus-4-6");
    const editor = await world.connect();
    const [old, fresh] = ["a", "b"].map((mark) => image(mark.repeat(100_000)));
    const error = {
      type: "request_too_large",
      message: "Request exceeds the maximum allowed number of bytes.",
    };
    vendor.reply(say("Seen."), { status: 413, body: { error } }, say("Seen too."));
    await editor.prompt([{ type: "text", text: "look" }, old!]);
    assert.equal((await editor.prompt([{ type: "text", text: "look" }, fresh!])).text, "Seen too.");
    const sent = JSON.stringify(vendor.last());
    assert.deepEqual([sent.includes(old!.data), sent.includes(fresh!.data)], [false, true]);
    assert.doesNotMatch(editor.notices().join("\n"), /kept below/);
  });
});

describe("behind a compatible endpoint", () => {
  const read = call("file_read", { path: "a.txt" });
  const files = { "a.txt": "alpha", "dot.png": PNG };

  it("a model that demands its reasoning or a signature back gets one", async () => {
    const world = await createWorld({ files });
    let sent;
    world.provider.reply(
      read,
      refuse(
        "thinking is enabled but reasoning_content is missing in assistant tool call message at index 2",
      ),
      refuse("Function call is missing a thought_signature in functionCall parts."),
      (body) => ((sent = body.messages[2]), say("Done.")),
    );
    const { result } = await world.json(["go"]);
    assert.equal(result.response, "Done.", result.message);
    assert.ok(sent.reasoning_content, "Kimi takes an empty one for a missing one");
    assert.equal(
      sent.tool_calls[0].extra_content.google.thought_signature,
      "skip_thought_signature_validator",
    );
  });

  it("a Mistral model never gets the user's message right after a result", async () => {
    const world = await createWorld({ files, env: { STEMCODE_MODEL: "devstral-small" } });
    const editor = await world.connect();
    let roles;
    world.provider.reply(read, refuse("No."), call("file_read", { path: "dot.png" }), (body) => {
      roles = body.messages.map(({ role }) => role).join(" ");
      return say("Done.");
    });
    await assert.rejects(editor.prompt("go"), /400: No/);
    await editor.prompt("again");
    assert.equal(roles, "system user assistant tool assistant user assistant tool assistant user");
  });

  it("Mistral's thinking and text may come as a list of parts", async () => {
    const world = await createWorld();
    const text = (said: string) => ({ type: "text", text: said });
    const contents = [[{ type: "thinking", thinking: [text("Hm")] }, text("Ye")], "s."];
    world.provider.reply({
      events: [
        ...contents.map((content) => ({ choices: [{ delta: { content } }] })),
        { choices: [{ delta: {}, finish_reason: "stop" }] },
      ],
    });
    assert.equal((await world.json(["go"])).result.response, "Yes.");
  });
});

describe("a reply with status 200", () => {
  it("is tried again if it holds a server's failure", async () => {
    const { vendor, world } = await useVendor("openrouter", "anthropic/claude-sonnet-5.5");
    vendor.reply(
      { events: [{ error: { message: "The server had an error", type: "server_error", code: null } }] },
      { status: 200, body: { error: { message: "Provider returned error", code: 502 } } },
      say("Done."),
    );
    const { result } = await world.json(["go"]);
    assert.deepEqual([result.response, result.metrics.providerRetryCount], ["Done.", 2], result.message);
  });

  it("is read from Ollama even if its lines are labelled as JSON", async () => {
    const lines = [{ message: { content: "Done." } }, { done: true }].map((line) => JSON.stringify(line));
    const url = await serve((_request, response) =>
      response.writeHead(200, { "content-type": "application/json" }).end(lines.join("\n")),
    );
    const world = await createWorld({ env: { STEMCODE_PROVIDER: "ollama", STEMCODE_BASE_URL: url } });
    const { result } = await world.json(["go"]);
    assert.equal(result.response, "Done.", result.message);
  });
});
