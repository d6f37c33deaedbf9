import type { OnReadOpts } from "node:net";
import type { Duplex } from "node:stream";

const BUFFER_BYTES = 512 * 1024;

/** Passes bytes both ways. Each direction ends by itself, since a client may stop sending and still read. */
export function relay(client: Duplex, server: Duplex): void {
  for (const [from, to] of [
    [client, server],
    [server, client],
  ] as const) {
    const finish = () => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
    from.allowHalfOpen = true;
    from.on("error", () => {}).on("close", finish);
    if (from.destroyed) finish();
    else from.pipe(to);
  }
}

/**
 * Makes a server's socket write what it reads straight to `client`, through one large buffer. A stream would
 * allocate for every 64 kB, which halves the speed of a download.
 */
export function readInto(client: Duplex, server: () => Duplex | undefined): OnReadOpts {
  const buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  return {
    buffer,
    callback(length) {
      let isWaiting = false;
      client.write(buffer.subarray(0, length), () => isWaiting && server()?.resume());
      // The buffer is used again, so reading stops until the system has taken all of it.
      isWaiting = client.writableLength > 0;
      return !isWaiting;
    },
  };
}
