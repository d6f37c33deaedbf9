import { createIndex } from "../../../shared-core/src/code/index/client.ts";
import type { IndexRequest } from "../../../shared-core/src/code/index/messages.ts";
import { findHome } from "../../../shared-core/src/system/home.ts";
import { settingsSchema } from "../../../shared-core/src/config/settings-schema.ts";
import { createPathPolicy } from "../../../shared-core/src/workspace/path-policy.ts";

/** The index of a folder as a session has it: the built process, asked through its pipe. */
export function openIndex(root: string) {
  const settings = settingsSchema.parse({});
  const index = createIndex({
    paths: createPathPolicy({ root, home: findHome(process.env) }),
    configuration: () => ({ settings, layers: [], trusted: false, withheld: [], warnings: [] }),
    env: process.env,
  });
  return {
    async ask(request: IndexRequest, embeddings = false) {
      settings.codebaseIndex.embeddings = embeddings;
      const reply = await index.ask(request, new AbortController().signal);
      if (reply.problems.length > 0) throw new Error(reply.problems.join("\n"));
      return reply;
    },
    close: () => index.close(),
  };
}
