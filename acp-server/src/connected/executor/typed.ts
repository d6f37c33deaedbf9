// Remembers what the user has typed on this machine, so that the server can request it once without an approval.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { isDeepStrictEqual } from "node:util";
import type { CommitRequest } from "@stemcode/core/protocol/executor";
import { type Method, METHODS, type Params } from "@stemcode/core/protocol/executor-methods";

interface Expectation {
  /** The id of the turn or request with which it expires. */
  owner: string;
  method: Method;
  /** The parameters that must match. Others are the server's to choose. */
  sent: Record<string, unknown>;
  /** The same before redaction, to run in their place. */
  original?: Record<string, unknown>;
}

/** Without the properties that are undefined or null, as some of a round trip through JSON drops them. */
const normalise = (value: unknown): unknown =>
  JSON.parse(JSON.stringify([value], (_, item: unknown) => item ?? undefined));

export class TypedRequests {
  #expected: Expectation[] = [];

  expect<Name extends Method>(
    owner: string,
    method: Name,
    sent: Partial<Params<Name>>,
    original?: Partial<Params<Name>>,
  ): void {
    this.#expected.push({ owner, method, sent, original });
  }

  expectTurn(turnId: string, sent: ContentBlock[], original: ContentBlock[] = sent): void {
    // The server keeps only the fields that the schema knows.
    const prompt = METHODS.beginTurn.params.shape.prompt.parse(sent);
    this.expect(turnId, "beginTurn", { turnId, prompt }, { prompt: original });
  }

  /** Uses up the expectation that these parameters meet, and gives those to run with. */
  take<Name extends Method>(
    method: Name,
    params: Params<Name>,
  ): { owner: string; params: Params<Name> } | undefined {
    const found = this.#expected.find(
      (expected) =>
        expected.method === method &&
        Object.entries(expected.sent).every(([name, value]) =>
          isDeepStrictEqual(normalise(value), normalise(Object(params)[name])),
        ),
    );
    this.#expected = this.#expected.filter((expected) => expected !== found);
    return found && { owner: found.owner, params: { ...params, ...found.original } };
  }

  /** Without an owner, all of them. */
  forget(owner?: string): void {
    this.#expected = this.#expected.filter((expected) => owner !== undefined && expected.owner !== owner);
  }
}

/** A commit takes two requests. One that the user wants to see first must not be made without being shown. */
export function expectCommit(typed: TypedRequests, owner: string, { ask, now }: CommitRequest): void {
  for (const method of ["planCommit", "commit"] as const)
    typed.expect(owner, method, ask ? { ask, now } : {});
}
