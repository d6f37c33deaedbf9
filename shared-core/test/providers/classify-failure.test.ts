import assert from "node:assert/strict";
import { classifyFailure } from "../../src/providers/classify-failure.ts";

const nested = (message: string, more = {}) => ({ error: { message, ...more } });
const classify = (status: number | undefined, body: unknown) =>
  classifyFailure({ host: "host", model: "m", status, body });

describe("a provider's refusal", () => {
  it("is an overflow, with the window where it names one", () => {
    const overflows: [number | undefined, unknown, number?][] = [
      [
        undefined,
        { code: "context_length_exceeded", message: "Your input exceeds the context window of this model." },
      ],
      [400, nested("prompt is too long: 213462 tokens > 200000 maximum"), 200_000],
      [413, nested("Request exceeds the maximum size", { type: "request_too_large" })],
      [
        400,
        [nested("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).")],
        1_048_575,
      ],
      [
        400,
        nested("This endpoint's maximum context length is 131,072 tokens. However, you requested 140,000."),
        131_072,
      ],
      [
        400,
        nested("Provider returned error", { metadata: { raw: "prompt is too long: 9 tokens > 8 maximum" } }),
        8,
      ],
      [400, nested("Please reduce the length of the messages or completion.")],
      [400, { message: "Current length is 9000 while limit is 8192", code: "context_length_exceeded" }, 8192],
      [
        400,
        nested("prompt token count of 140000 exceeds the limit of 128000", {
          code: "model_max_prompt_tokens_exceeded",
        }),
        128_000,
      ],
      [400, { error: "the input length exceeds the context length" }],
      [
        400,
        {
          error:
            "The number of tokens to keep is greater than the context length (n_keep: 5000>= n_ctx: 4096)",
        },
        4096,
      ],
      [400, { error: "the model is loaded with context length of only 4096 tokens" }, 4096],
      [
        400,
        nested("request exceeds the available context size", { n_prompt_tokens: 5000, n_ctx: 4096 }),
        4096,
      ],
    ];
    for (const [status, body, limit] of overflows) {
      const { code, kind, limitTokens, retry } = classify(status, body);
      assert.deepEqual(
        [code, kind, limitTokens, retry],
        ["context_overflow", status === 413 ? "bytes" : "window", limit, "never"],
        JSON.stringify(body),
      );
    }
  });

  it("is a rate cap only when one request exceeds the allowance, and otherwise a wait", () => {
    const groq = (counts: string) =>
      nested(`on tokens per minute (TPM): ${counts}, please reduce the length of the messages`, {
        code: "rate_limit_exceeded",
      });
    for (const status of [413, 429]) {
      const { kind, limitTokens, retry, message } = classify(status, groq("Limit 8000, Requested 10000"));
      assert.deepEqual([kind, limitTokens, retry], ["rate_cap", 8000, "never"]);
      assert.match(message, /your plan/);
    }
    for (const body of [
      groq("Limit 8000, Used 7000, Requested 3000"),
      { message: "Too many tokens processed. Tokens per minute limit exceeded" },
    ]) {
      const { code, retry } = classify(429, body);
      assert.deepEqual([code, retry], ["provider_error", "transient"]);
    }
    assert.equal(classify(429, [nested("Quota", { details: [{ retryDelay: "34s" }] })]).waitMs, 34_000);
  });

  it("is told in words of its own kind, and retried only if that can help", () => {
    const kinds: [number | undefined, unknown, RegExp, retry?: "transient"][] = [
      [400, [nested("API key not valid. Please pass a valid API key.")], /refused the key/],
      [429, nested("You exceeded your current quota", { code: "insufficient_quota" }), /has no credit/],
      [400, nested("Your credit balance is too low to access the Anthropic API."), /has no credit/],
      [404, nested("model: claude-x", { type: "not_found_error" }), /has no model "m"/],
      [400, nested("x/y is not a valid model ID"), /has no model "m"/],
      [401, nested("Model x is not supported", { type: "ModelError" }), /has no model "m"/],
      [404, nested("No endpoints found that support tool use."), /cannot call tools/],
      [500, nested("tools param requires --jinja flag"), /Restart the server/],
      [
        400,
        { message: '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser' },
        /Restart the server/,
      ],
      [500, { error: "model requires more system memory (9 GiB) than is available" }, /lacks the memory/],
      [403, nested("Free tier", { type: "FreeTierError" }), /its own client/],
      [undefined, { code: "subscription_sharing_usage_limit_exceeded" }, /ChatGPT plan/],
      [undefined, { code: "subscription_sharing_usage_unavailable" }, /Try again/, "transient"],
      [529, nested("Overloaded"), /Try again/, "transient"],
      [400, nested("Failed to call a function.", { code: "tool_use_failed" }), /tool call/, "transient"],
      [
        422,
        { detail: [{ msg: "Field required", input: "a rate limit on the context window" }] },
        /rejected the request/,
      ],
      [400, "", /rejected the request/],
    ];
    for (const [status, body, words, retry = "never"] of kinds) {
      const error = classify(status, body);
      assert.match(error.message, words);
      assert.equal(error.retry, retry, error.message);
    }
  });
});
