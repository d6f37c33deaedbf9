import { whenLongIdle } from "../../base/idle.ts";
import { Queues } from "../../base/queue.ts";
import type { CommitRequest } from "../executor.ts";
import type { BackendSession, OpenRequest, SessionBackend } from "./backend.ts";

/** A backend's open sessions, which every connection shares. Opening one leaves the others as they are. */
export class OpenSessions {
  readonly backend: SessionBackend;
  readonly #open = new Map<string, BackendSession>();
  /** One session is opened, closed and deleted in the order asked, so that no two of these overlap. */
  readonly #queues = new Queues();
  readonly #prompted = new WeakSet<BackendSession>();
  readonly #idleWatches = new Map<string, () => void>();
  readonly #closing = new Set<Promise<void>>();
  #isClosed = false;

  constructor(backend: SessionBackend) {
    this.backend = backend;
  }

  open(request: OpenRequest<BackendSession>): Promise<BackendSession> {
    const open = async () => {
      const session = await this.backend.open(request);
      if (this.#isClosed)
        await session.close().then(() => Promise.reject(new Error("StemCode is stopping.")));
      this.#open.set(session.id, session);
      return session;
    };
    const { id } = request;
    if (id !== undefined) this.#endIdleWatch(id);
    return id === undefined ? open() : this.#queues.run(id, async () => this.#open.get(id) ?? open());
  }

  notePrompt(session: BackendSession): void {
    this.#prompted.add(session);
  }

  /** Closes a session that nobody follows. One that has had a prompt stays until it has long been idle. */
  async closeIfUnused(session: BackendSession): Promise<void> {
    if (session.subscribers.size > 0) return;
    if (!this.#prompted.has(session)) return this.close(session);
    const isIdle = () => session.subscribers.size === 0 && !session.subscribers.hasJobs && session.isIdle();
    this.#endIdleWatch(session.id);
    this.#idleWatches.set(
      session.id,
      whenLongIdle(isIdle, () => void this.close(session).catch(() => {})),
    );
  }

  /** With `commit`, the session first makes its auto-commit. */
  close(session: BackendSession, commit?: { request: CommitRequest; signal: AbortSignal }): Promise<void> {
    return this.#queues.run(session.id, async () => {
      if (this.#open.get(session.id) !== session) return;
      try {
        if (commit) await session.finish(commit.request, commit.signal);
      } finally {
        this.#open.delete(session.id);
        this.#endIdleWatch(session.id);
        const closed = session.close();
        this.#closing.add(closed);
        await closed.finally(() => this.#closing.delete(closed));
      }
    });
  }

  async delete(id: string): Promise<void> {
    const session = this.#open.get(id);
    if (session) await this.close(session);
    await this.#queues.run(id, () => this.backend.delete(id));
  }

  isOpen(session: BackendSession): boolean {
    return this.#open.get(session.id) === session;
  }

  async closeAll(): Promise<void> {
    this.#isClosed = true;
    const sessions = [...this.#open.values()];
    this.#open.clear();
    await Promise.allSettled([...this.#closing, ...sessions.map((session) => session.close())]);
  }

  #endIdleWatch(id: string): void {
    this.#idleWatches.get(id)?.();
    this.#idleWatches.delete(id);
  }
}
