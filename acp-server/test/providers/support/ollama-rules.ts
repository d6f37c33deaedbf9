import assert from "node:assert/strict";
import { allowOnly, checkTool } from "./shared-rules.ts";
import type { Protocol } from "./protocol.ts";

export const ollama: Protocol = {
  check({ body }) {
    allowOnly(body, "model stream truncate shift options think tools messages", "the request");
    assert.deepEqual([body.truncate, body.shift], [false, false], "Ollama would drop messages silently");
    assert.ok([undefined, true, false, "low", "medium", "high"].includes(body.think));
    for (const { function: tool } of body.tools ?? []) {
      checkTool(tool.name, tool.parameters);
      for (const property of Object.values(tool.parameters.properties))
        assert.equal(typeof property, "object");
    }
    for (const message of body.messages) {
      allowOnly(message, "role content thinking images tool_calls tool_name tool_call_id", "a message");
      assert.equal(typeof message.content, "string");
      assert.equal(message.role === "tool", Boolean(message.tool_name));
      for (const image of message.images ?? []) assert.match(image, /^[\w+/]+=*$/);
      for (const call of message.tool_calls ?? []) assert.equal(typeof call.function.arguments, "object");
    }
  },

  encode({ text = [], thought, calls = [], finish = "stop" }) {
    const parts = [
      ...(thought ? [{ thinking: thought }] : []),
      ...[text].flat().map((content) => ({ content })),
      ...calls.map(({ name, args }) => ({ tool_calls: [{ function: { name, arguments: args } }] })),
    ];
    return [
      ...parts.map((part) => ({ message: { role: "assistant", content: "", ...part }, done: false })),
      {
        message: { role: "assistant", content: "" },
        done: true,
        done_reason: finish,
        prompt_eval_count: 100,
        eval_count: 10,
      },
    ];
  },
};
