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
    return id === undefined ? open() : this.#queues.run(id, async () => this.#open.get(id) ?? open());
  }

  notePrompt(session: BackendSession): void {
    this.#prompted.add(session);
  }

  /** Closes a session that nobody follows, unless a prompt may have left it terminals, grants or a running turn. */
  async closeIfUnused(session: BackendSession): Promise<void> {
    if (session.subscribers.size === 0 && !this.#prompted.has(session)) await this.close(session);
  }

  /** With `commit`, the session first makes its auto-commit. */
  close(session: BackendSession, commit?: { request: CommitRequest; signal: AbortSignal }): Promise<void> {
    return this.#queues.run(session.id, async () => {
      if (this.#open.get(session.id) !== session) return;
      try {
        if (commit) await session.finish(commit.request, commit.signal);
      } finally {
        this.#open.delete(session.id);
        await session.close();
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
    await Promise.allSettled(sessions.map((session) => session.close()));
  }
}
