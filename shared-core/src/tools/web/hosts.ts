import type { LookupAddress } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { findProxy } from "../../system/find-proxy.ts";
import { codeOf, StemError } from "../../base/errors.ts";
import type { Effect, RunContext } from "../tool.ts";
import { bareHost, isLocalName, isPrivateAddress, looksPrivate } from "./addresses.ts";

const LOOPBACK: LookupAddress[] = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 },
];

/** The way to a host that has been allowed. */
export interface Route {
  /** Gives the addresses that were judged, so that a second look-up cannot lead somewhere else. */
  lookup: LookupFunction;
  isPrivate: boolean;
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

async function lookUp(hostname: string): Promise<LookupAddress[]> {
  return (await import("node:dns/promises")).lookup(hostname, { all: true });
}

export function createHosts(resolve = lookUp): Hosts {
  const named = new Set<string>();
  const isNamed = (url: URL) => named.has(url.host);
  const describe = (url: URL, isPrivate = looksPrivate(url)): Effect => ({
    kind: "network",
    host: url.host,
    ...(isPrivate && !isNamed(url) && { isPrivate }),
  });

  async function findAddresses(url: URL): Promise<LookupAddress[]> {
    const host = bareHost(url);
    if (isIP(host)) return [{ address: host, family: isIP(host) }];
    if (isLocalName(host)) return LOOPBACK;
    try {
      return await resolve(host);
    } catch (error) {
      // Behind some proxies, only the proxy can look up public names.
      if (await findProxy(url)) return [];
      throw new StemError("failed", `Cannot find ${host} (${codeOf(error)}). Check the URL.`);
    }
  }

  return {
    describe,
    noteUserText(text) {
      for (const [word] of text.toLowerCase().matchAll(/(?<![\w.-])(\[[\da-f:.]+\]|[\w.-]*\w)(:\d+)?/g))
        if (/[.:]|^localhost$/.test(word)) named.add(word);
    },
    admitter(approved, context) {
      const passed = new Set(approved.map((url) => JSON.stringify(describe(url))));
      return async (url, { onlyIfAllowed, publicOnly } = {}) => {
        const pass = async (isPrivate: boolean) => {
          if (isPrivate && publicOnly) throw new StemError("refused", `${url.host} is a private address.`);
          const effect = describe(url, isPrivate);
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
        const addresses = await findAddresses(url);
        const isPrivate = addresses.some(({ address }) => isPrivateAddress(address));
        await pass(isPrivate);
        const [first] = addresses;
        const lookup: LookupFunction = (name, { all }, done) =>
          process.nextTick(() => {
            if (!first) done(new Error(`${name} has no address`), []);
            else done(null, all ? addresses : first.address, first.family);
          });
        return { lookup, isPrivate };
      };
    },
  };
}
