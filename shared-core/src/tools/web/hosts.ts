import type { LookupFunction, Socket } from "node:net";
import { StemError } from "../../base/errors.ts";
import type { SessionNetwork } from "../../shell/network/session-network.ts";
import { findLoopbackPort, isPrivateAddress, looksPrivate } from "../../system/addresses.ts";
import { findAddresses, pinLookup, type Resolve } from "../../system/route.ts";
import type { Effect, RunContext } from "../tool.ts";

/** The way to a host that has been allowed. */
export interface Route {
  /** Gives the addresses that were judged, so that a second look-up cannot lead somewhere else. */
  lookup: LookupFunction;
  isPrivate: boolean;
  /** For a server of the session's own, which no address leads to. */
  connect?: () => Promise<Socket>;
}

/**
 * Judges a host before anything is sent to it. With `onlyIfAllowed` nobody is asked, and `publicOnly` refuses a
 * private address outright.
 */
export type Admit = (url: URL, how?: { onlyIfAllowed?: boolean; publicOnly?: boolean }) => Promise<Route>;

/** The hosts of one session. */
export interface Hosts {
  /** Remembers the hosts in the user's own words. A private address among them is not asked about again. */
  noteUserText(text: string): void;
  /** The effect of a request, as far as the URL shows it. */
  describe(url: URL): Effect;
  /** For one call, whose effects have named `approved`. */
  admitter(approved: URL[], context: RunContext): Admit;
}

export function createHosts(
  resolve?: Resolve,
  findNetwork?: () => Pick<SessionNetwork, "listPorts" | "connect"> | undefined,
): Hosts {
  const named = new Set<string>();

  function findOwnServer(url: URL): Route["connect"] {
    const [port, network] = [findLoopbackPort(url), findNetwork?.()];
    return port && network?.listPorts().includes(port) ? () => network.connect(port) : undefined;
  }

  const toEffect = (url: URL, isPrivate: boolean, isOwnServer: boolean): Effect => ({
    kind: "network",
    host: url.host,
    ...(isPrivate && !named.has(url.host) && { isPrivate }),
    ...(isOwnServer && { isOwnServer }),
  });
  const described = new WeakMap<URL, Effect>();

  function describe(url: URL): Effect {
    described.set(url, toEffect(url, looksPrivate(url), findOwnServer(url) !== undefined));
    return described.get(url)!;
  }

  return {
    describe,
    noteUserText(text) {
      for (const [word] of text.toLowerCase().matchAll(/(?<![\w.-])(\[[\da-f:.]+\]|[\w.-]*\w)(:\d+)?/g))
        if (/[.:]|^localhost$/.test(word)) named.add(word);
    },
    admitter(approved, context) {
      // As they were judged: since then, the session's server may have left its port to a service of the user's.
      const passed = new Set(approved.map((url) => JSON.stringify(described.get(url) ?? describe(url))));
      return async (url, { onlyIfAllowed, publicOnly } = {}) => {
        const connect = findOwnServer(url);
        const pass = async (isPrivate: boolean) => {
          if (isPrivate && publicOnly) throw new StemError("refused", `${url.host} is a private address.`);
          const effect = toEffect(url, isPrivate, connect !== undefined);
          if (!passed.has(JSON.stringify(effect)))
            await context.authorize(effect, {
              title: `Connect to ${url.href}`,
              input: { url: url.href },
              onlyIfAllowed,
            });
          passed.add(JSON.stringify(effect));
        };
        // Even a look-up tells the name's owner something, so the name is judged first.
        await pass(looksPrivate(url));
        const addresses = await findAddresses(url, resolve);
        const isPrivate = addresses.some(({ address }) => isPrivateAddress(address));
        await pass(isPrivate);
        return { lookup: pinLookup(addresses), isPrivate, connect };
      };
    },
  };
}
