import { dirname } from "node:path";
import {
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import { locateAsset } from "../../system/assets.ts";
import { untilAborted } from "../../base/abort.ts";
import { messageOf, StemError } from "../../base/errors.ts";
import { nodeEnv } from "../../system/child-env.ts";
import { type ProcessTree, startProcess } from "../../shell/process-tree.ts";
import { withTrustedPath } from "../../workspace/search-path.ts";
import type { CodeOptions } from "../code-options.ts";
import { within } from "../../base/deadline.ts";
import type { IndexReply, IndexRequest, IndexSettings, Progress } from "./messages.ts";

const CLOSING_MS = 3000;
/** Left alone, V8 lets garbage grow to several times the size of the index. */
const FRUGAL = ["--max-semi-space-size=4", "--heap-growing-percent=25"];

/** The client of the index, which runs in a separate process that the first request starts. */
export interface Index {
  /** An abort ends only the wait: a build goes on in the background. */
  ask(
    request: IndexRequest,
    signal: AbortSignal,
    onProgress?: (progress: Progress) => void,
  ): Promise<IndexReply>;
  /** Starts an update and does not wait for it. */
  updateSoon(): void;
  close(): Promise<void>;
}

export function createIndex({ paths, configuration, env }: CodeOptions): Index {
  const listeners = new Set<(progress: Progress) => void>();
  const never = new AbortController().signal;
  let running: Promise<{ tree: ProcessTree; rpc: MessageConnection }> | undefined;
  let updating: Promise<unknown> | undefined;

  async function start(): NonNullable<typeof running> {
    const script = locateAsset("index-process.js");
    const tree = await startProcess(process.execPath, [...FRUGAL, script, paths.root, paths.home], {
      cwd: dirname(script),
      env: withTrustedPath(nodeEnv(env), paths.roots),
      stdin: "pipe",
    }).catch((error: unknown) => {
      running = undefined;
      throw error;
    });
    const { stdin, stdout } = tree.child;
    const rpc = createMessageConnection(
      new StreamMessageReader(stdout!),
      new StreamMessageWriter(stdin!.on("error", () => {})),
    );
    rpc.onNotification("progress", (progress: Progress) =>
      listeners.forEach((listener) => listener(progress)),
    );
    rpc.listen();
    tree.child.once("exit", () => {
      running = undefined;
      rpc.dispose();
    });
    return { tree, rpc };
  }

  async function send(request: IndexRequest): Promise<IndexReply> {
    const settings: IndexSettings = {
      hiding: paths.listHiding(),
      embeddings: configuration().settings.codebaseIndex.embeddings,
    };
    try {
      return await (await (running ??= start())).rpc.sendRequest("ask", request, settings);
    } catch (error) {
      throw new StemError("failed", `The index failed (${messageOf(error)}). Try again, or use text_search.`);
    }
  }

  return {
    ask(request, signal, onProgress = () => {}) {
      listeners.add(onProgress);
      return untilAborted(send(request), signal).finally(() => listeners.delete(onProgress));
    },
    updateSoon() {
      // The next search reports any error.
      updating = send({ action: "update" }).catch(() => {});
    },
    async close() {
      const current = await running?.catch(() => undefined);
      if (!current) return;
      await within(CLOSING_MS, never, async () => updating);
      await within(CLOSING_MS, never, async () => current.rpc.sendRequest("save")).catch(() => {});
      await current.tree.stop();
    },
  };
}
