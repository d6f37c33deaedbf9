import assert from "node:assert/strict";
import { say } from "../support/scripted-provider.ts";
import { useVendor } from "./support/vendor.ts";

const shown = (trained: number, parameters = "") => ({
  parameters,
  capabilities: ["tools"],
  model_info: { "llama.context_length": trained },
});
const studio = (loaded_instances: object[]) => ({
  models: [{ type: "llm", key: "m", max_context_length: 131_072, loaded_instances }],
});
const windowOf = async (editor) =>
  Number(/Window: ([\d,]+)/.exec((await editor.prompt("/config")).text)![1].replaceAll(",", ""));

describe("the context window", () => {
  it("of a compatible server is the loaded one, asked afresh, else the catalogue's, else small", async () => {
    const { vendor, world } = await useVendor("openai-compatible", "m");
    const editor = await world.connect();
    const listing = (entry: object) => ({ "/v1/models": { data: [{ id: "m", ...entry }] } });
    for (const [routes, window] of [
      [listing({ meta: { n_ctx: 4096, n_ctx_train: 131_072 } }), 4096],
      [
        {
          ...listing({ meta: { n_ctx_train: 131_072 } }),
          "/props": { default_generation_settings: { n_ctx: 8192 } },
        },
        8192,
      ],
      [listing({ meta: { n_ctx_train: 131_072 } }), 32_768],
      [listing({ max_model_len: 20_000 }), 20_000],
      [listing({ context_length: "lots" }), 32_768],
      [{}, 32_768],
    ] as const) {
      vendor.routes = routes;
      assert.equal(await windowOf(editor), window, JSON.stringify(routes));
    }
    vendor.routes = listing({ id: "vendor/claude-haiku-4-5" });
    await editor.prompt("/use haiku");
    assert.equal(await windowOf(editor), 200_000);
    world.write("agent-profile.json", { Application: { Provider: { contextWindow: 50_000 } } }, world.home);
    assert.equal(await windowOf(editor), 50_000);
    assert.match((await editor.prompt("/use haiku")).text, /50,000 tokens, since .*contextWindow/);
  });

  it("of Ollama is the one that we have it load", async () => {
    const { vendor, world } = await useVendor("ollama", "m");
    const editor = await world.connect();
    for (const [show, loaded, window] of [
      [shown(131_072), 4096, 32_768],
      [shown(131_072), 65_536, 65_536],
      [shown(24_000), 4096, 24_000],
      [shown(131_072, 'stop "x"\nnum_ctx                        20000'), 4096, 20_000],
    ] as const) {
      vendor.routes = {
        "/api/show": show,
        "/api/ps": { models: [{ name: "m:latest", context_length: loaded }] },
      };
      vendor.reply(say("ok"));
      await editor.prompt("go");
      assert.deepEqual(
        [vendor.last().options.num_ctx, editor.of("usage_update").at(-1).size],
        [window, window],
      );
    }
  });

  it("of LM Studio is learnt once the first request has loaded the model", async () => {
    const { vendor, world } = await useVendor("lm-studio", "m");
    Object.defineProperty(vendor.routes, "/api/v1/models", {
      get: () => studio(vendor.requests.length > 0 ? [{ id: "m", config: { context_length: 4096 } }] : []),
    });
    const editor = await world.connect();
    vendor.reply(say("ok"));
    await editor.prompt("go");
    assert.equal(editor.of("usage_update").at(-1).size, 4096);
  });

  it("of a hosted model that the catalogue lacks is asked for once, with its price", async () => {
    const { vendor, world } = await useVendor("openrouter", "new/model");
    const pricing = { prompt: "0.0000003", completion: "0.0000012", input_cache_read: "0.00000003" };
    vendor.routes["/v1/models"] = { data: [{ id: "new/model", context_length: 77_000, pricing }] };
    for (let run = 0; run < 2; run++)
      assert.match(
        (await world.run(["/config"])).stdout,
        /77,000 tokens\n- Price: \$0.3 in, \$0.03 cached, \$1.2 out/,
      );
    assert.deepEqual(vendor.asked, ["/v1/models"]);
  });
});
