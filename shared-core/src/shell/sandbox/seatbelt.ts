// The macOS sandbox: a layout becomes a profile for `sandbox-exec`.
import { tryProgram } from "../run-process.ts";
import type { SandboxBackend } from "./backend.ts";
import type { Layout, NetworkPolicy } from "./layout.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow file-read* (literal "/") (subpath "/dev") (subpath "/private/var/db") (subpath "/private/var/select"))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|dtracehelper|ptmx|fd/[0-9]+)$"))`;

// The loopback is shared with the user's databases and other programs, so a command may listen on any port, but
// connect only to those that the layout names.
const LISTEN = `(allow network-bind network-inbound (local ip "localhost:*"))`;

// A program that goes through the proxy still checks certificates itself, which Go and Swift ask this service to do.
const CERTIFICATES = `(allow mach-lookup (global-name "com.apple.trustd.agent"))`;

// Addresses only: a Unix socket could reach Docker or an agent that holds keys.
const NETWORK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent"))`;

function listNetworkRules(network: NetworkPolicy): string[] {
  if (network.access === "full") return [NETWORK];
  if (network.access === "none") return [LISTEN];
  const ports = network.ports.map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`);
  return [LISTEN, CERTIFICATES, ...ports];
}

/** `sandbox-exec`'s options for a layout. Paths travel as parameters, so no name can change the profile. */
export function buildSeatbeltArgs(layout: Layout): string[] {
  const concealed = (layout.standIns ?? []).flatMap(({ path, conceals }) => (conceals ? path : []));
  const rules = [
    ...layout.readable.map((path) => ({ path, actions: ["allow file-read*", "deny file-write*"] })),
    ...[...layout.writable, layout.temp].map((path) => ({ path, actions: ["allow file-read* file-write*"] })),
    ...[...layout.hidden, ...concealed].map((path) => ({ path, actions: ["deny file-read* file-write*"] })),
    // The last rule that matches decides, so a folder comes before what is in it.
  ].sort((a, b) => a.path.length - b.path.length);
  const pinned = layout.pinned ?? [];
  const own = `(subpath (param "P${rules.findIndex(({ path }) => path === layout.temp)}"))`;
  const profile = [
    BASE,
    ...listNetworkRules(layout.network),
    `(allow system-socket (socket-domain AF_UNIX))`,
    `(allow network-bind (local unix-socket ${own}))`,
    `(allow network-outbound (remote unix-socket ${own}))`,
    ...(layout.wide ? ["(allow file-read*)"] : []),
    ...rules.flatMap(({ actions }, index) =>
      actions.map((action) => `(${action} (subpath (param "P${index}")))`),
    ),
    // A rename counts as an unlink of the old name.
    ...pinned.map((_, index) => `(deny file-write-unlink (literal (param "P${rules.length + index}")))`),
    // Resolving a path needs this of every folder on the way, hidden ones too.
    "(allow file-read-metadata)",
  ].join("\n");
  const parameters = [...rules.map(({ path }) => path), ...pinned];
  return ["-p", profile, ...parameters.flatMap((path, index) => ["-D", `P${index}=${path}`])];
}

export const seatbelt: SandboxBackend = {
  name: "sandbox-exec",
  program: SANDBOX_EXEC,
  cure: "Start StemCode outside any other sandbox.",
  capabilities: { privateTmp: false },
  wrap: ({ program, args, ...rest }, layout) => ({
    ...rest,
    program: SANDBOX_EXEC,
    args: [...buildSeatbeltArgs(layout), program, ...args],
  }),
  openLoopback: async () => (await import("../network/shared-loopback.ts")).openSharedLoopback(),
  // It cannot start inside another sandbox, and only trying tells whether we are in one.
  describeSystem: () =>
    tryProgram({ program: SANDBOX_EXEC, args: ["-p", "(version 1)(allow default)", "/usr/bin/true"] }),
};
