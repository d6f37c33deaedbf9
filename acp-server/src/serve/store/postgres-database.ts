// Connections to PostgreSQL, and errors that are safe to show.
import pg from "pg";
import { codeOf, messageOf, StemError } from "@stemcode/core/base/errors";

const POOL_SIZE = 8;
export const ANSWER_MS = 30_000;

// The keepalives end a vanished host's connections, and so its locks, in about 20 seconds.
const SETTINGS = `
  SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
  SET tcp_user_timeout = 20000; SET idle_in_transaction_session_timeout = 10000;
  SET default_transaction_isolation = 'read committed'; SET idle_session_timeout = 0; SET jit = off`;

/** A statement that each connection prepares once. */
export interface Statement {
  name?: string;
  text: string;
}

export type Query = <Row>(statement: Statement, values?: unknown[]) => Promise<Row[]>;

/** The connection failed, so a write may or may not have been made. */
export class Disconnected extends StemError {}

export class Database {
  #config: pg.ClientConfig;
  #pool: pg.Pool;
  #place: string;

  constructor(url: string) {
    // A reserved character in a password would spill the rest of it into the host or the path, which errors show.
    const malformed = new StemError(
      "usage",
      "The database URL is malformed. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of @ / ? # % in a value percent-encoded.",
    );
    if (!/^postgres(ql)?:\/\/[^/?#]*([/?][^@#]*)?$/i.test(url)) throw malformed;
    this.#config = {
      connectionString: url,
      fallback_application_name: "stemcode",
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    };
    try {
      const { host, port, database } = new pg.Client(this.#config);
      this.#place = `${host}:${port}/${database}`;
    } catch (error) {
      throw codeOf(error) === "ENOENT" || codeOf(error) === "EACCES"
        ? new StemError("usage", `A file named in the database URL cannot be read: ${messageOf(error)}.`)
        : malformed;
    }
    this.#pool = new pg.Pool({
      ...this.#config,
      max: POOL_SIZE,
      idleTimeoutMillis: 60_000,
      query_timeout: ANSWER_MS,
      // oxlint-disable-next-line typescript/no-misused-promises -- the pool does wait for it
      onConnect: (client) => client.query(SETTINGS),
    });
    // A failure reaches whoever uses the connection next, and the pool replaces an idle one.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** It has no `cause`: the driver's errors can carry the connection, password included. */
  explain(error: unknown): StemError {
    if (error instanceof StemError) return error;
    const reason = messageOf(error) || codeOf(error);
    const refused =
      error instanceof pg.DatabaseError && !/^(08|28|3D|57P|25P03|53300)/.test(error.code ?? "");
    return refused
      ? new StemError("storage", `PostgreSQL at ${this.#place} refused a request: ${reason}. See its log.`)
      : new Disconnected(
          "storage",
          `Cannot reach PostgreSQL at ${this.#place}: ${reason}. Check that it is running, and the database URL.`,
        );
  }

  queryOn(client: pg.ClientBase, timeout?: number): Query {
    return async <Row>(statement: Statement, values?: unknown[]) => {
      const config = { ...statement, values, query_timeout: timeout };
      const result = await client
        .query(config)
        .catch((error: unknown) => Promise.reject(this.explain(error)));
      return result.rows as Row[];
    };
  }

  /** Lends one connection. */
  async use<T>(task: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect().catch((error: unknown) => Promise.reject(this.explain(error)));
    let broken = false;
    try {
      return await task(this.queryOn(client));
    } catch (error) {
      broken = error instanceof Disconnected;
      throw error;
    } finally {
      client.release(broken);
    }
  }

  query: Query = (statement, values) => this.use((query) => query(statement, values));

  transaction<T>(task: (query: Query) => Promise<T>): Promise<T> {
    return this.use(async (query) => {
      await query({ text: "BEGIN" });
      try {
        const result = await task(query);
        await query({ text: "COMMIT" });
        return result;
      } catch (error) {
        if (!(error instanceof Disconnected)) await query({ text: "ROLLBACK" });
        throw error;
      }
    });
  }

  /** A connection outside the pool, which lasts until `signal` aborts. */
  async connect(signal: AbortSignal, onLost: (error: StemError) => void): Promise<pg.Client> {
    const client = new pg.Client(this.#config);
    // `end` alone would wait for a host that may be gone.
    const drop = () => client.connection.stream.destroy();
    signal.throwIfAborted();
    signal.addEventListener("abort", drop);
    client.connection.once("end", () => signal.removeEventListener("abort", drop));
    client.on("error", (error) => signal.aborted || onLost(this.explain(error)));
    try {
      await client.connect();
      await this.queryOn(
        client,
        ANSWER_MS,
      )({ text: `${SETTINGS}; SET statement_timeout = 0; SET lock_timeout = 0` });
      return client;
    } catch (error) {
      drop();
      throw this.explain(error);
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}
