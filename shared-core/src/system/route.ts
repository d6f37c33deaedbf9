// Connecting to a host that has been judged by its addresses.
import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { connect, isIP, type LookupFunction, type OnReadOpts, type Socket } from "node:net";
import { codeOf, StemError } from "../base/errors.ts";
import { bareHost, isLocalName, portOf } from "./addresses.ts";
import { findProxyUrl } from "./find-proxy.ts";

export type Resolve = (hostname: string) => Promise<LookupAddress[]>;

export const LOOPBACK: LookupAddress[] = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 },
];

const lookUp: Resolve = async (hostname) =>
  (await import("node:dns/promises")).lookup(hostname, { all: true });

export async function findAddresses(url: URL, resolve = lookUp): Promise<LookupAddress[]> {
  const host = bareHost(url);
  if (isIP(host)) return [{ address: host, family: isIP(host) }];
  if (isLocalName(host)) return LOOPBACK;
  try {
    return await resolve(host);
  } catch (error) {
    // Behind some proxies, only the proxy can look up public names.
    if (findProxyUrl(url)) return [];
    throw new StemError("failed", `Cannot find ${host} (${codeOf(error)}). Check the URL.`);
  }
}

/** Gives the addresses that were judged, so that a second look-up cannot lead somewhere else. */
export function pinLookup(addresses: LookupAddress[]): LookupFunction {
  const [first] = addresses;
  return (name, { all }, done) =>
    process.nextTick(() => {
      if (!first) done(new Error(`${name} has no address`), []);
      else done(null, all ? addresses : first.address, first.family);
    });
}

/** A TCP connection to a URL's host, through the user's proxy if there is one. `onread` applies only if not. */
export async function connectTo(
  url: URL,
  options: { lookup: LookupFunction; signal: AbortSignal; onread?: OnReadOpts },
): Promise<Socket> {
  const [host, port, proxy] = [bareHost(url), portOf(url), findProxyUrl(url)];
  if (proxy) return (await import("./proxy-agent.ts")).connectThroughProxy(proxy, host, port, options.signal);
  const { lookup, onread, signal } = options;
  const socket = connect({ host, port, lookup, onread, noDelay: true });
  try {
    await once(socket, "connect", { signal });
  } catch (error) {
    socket.destroy();
    throw error;
  }
  return socket;
}
