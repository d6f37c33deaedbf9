import { type ChildProcess, fork } from "node:child_process";
import { on } from "node:events";
import { nodeEnv } from "../../system/child-env.ts";
import { locateAsset } from "../../system/assets.ts";
import { ProviderError } from "../provider-error.ts";
import type { EngineSetUp, Order, Report } from "./protocol.ts";

/** A model that nobody has used for this long gives its memory back. */
const IDLE_MS = 15 * 60_000;

/** The engine's process, for one model. */
class Engine {
  readonly setUp: string;
  #child: ChildProcess;
  #ended = new AbortController();
  #lastId = 0;
  #busy = 0;
  #idle: NodeJS.Timeout | undefined;

  constructor(setUp: string) {
    this.setUp = setUp;
    this.#child = fork(locateAsset("local-engine.js"), [setUp], {
      env: nodeEnv(process.env),
      execArgv: [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let said = "";
    this.#child.stderr?.on("data", (chunk) => (said = (said + chunk).slice(-300)));
    const end = (cause: unknown) => {
      const fault = `The embedded model stopped (${[cause, said.trim().split("\n").at(-1)].filter(Boolean).join(": ")}).`;
      this.#ended.abort(
        new ProviderError(
          "provider_error",
          `${fault} If memory is short, choose a smaller one with /models.`,
        ),
      );
    };
    this.#child.on("error", end).on("exit", (code, signal) => end(signal ?? `exit code ${code}`));
  }

  get usable(): boolean {
    return !this.#ended.signal.aborted && !this.#child.killed;
  }

  /** Ends the process once its requests are answered. */
  retire(afterMs = 0): void {
    clearTimeout(this.#idle);
    if (this.#busy === 0) this.#idle = setTimeout(() => this.#child.kill("SIGKILL"), afterMs).unref();
  }

  async *run(
    order: Omit<Order & { type: "generate" }, "id" | "type">,
    signal: AbortSignal,
  ): AsyncGenerator<Report> {
    const id = ++this.#lastId;
    const stop = AbortSignal.any([signal, this.#ended.signal]);
    const send = (message: Order) => this.#child.send(message, () => {});
    this.#busy++;
    clearTimeout(this.#idle);
    try {
      const messages = on(this.#child, "message", { signal: stop }) as AsyncIterable<[Report]>;
      send({ type: "generate", id, ...order });
      for await (const [report] of messages) if (report.id === id) yield report;
    } catch (error) {
      throw stop.aborted ? stop.reason : error;
    } finally {
      send({ type: "cancel", id });
      this.#busy--;
      this.retire(loaded === this ? IDLE_MS : 0);
    }
  }
}

// Memory has room for one model, so the sessions of a process share it.
let loaded: Engine | undefined;

export function findEngine(setUp: EngineSetUp): Engine {
  const wanted = JSON.stringify(setUp);
  if (loaded?.setUp === wanted && loaded.usable) return loaded;
  loaded?.retire();
  return (loaded = new Engine(wanted));
}

/** Lets go of a model that failed, so that the next request loads it afresh. */
export function dropEngine(engine: Engine): void {
  if (loaded === engine) loaded = undefined;
}
