import { StemError } from "../base/errors.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** A server's address without a final slash. Its path, if it has one, is where a proxy mounts the server. */
export function parseServerUrl(text: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url?.protocol !== "https:" && url?.protocol !== "http:")
    throw new StemError("usage", "The server's address must be a URL, such as https://stemcode.example.com.");
  if (url.username || url.password)
    throw new StemError(
      "usage",
      "The server's address cannot hold a user or a password. Sign in with a token.",
    );
  if (url.protocol === "http:" && !LOOPBACK.test(url.hostname)) {
    throw new StemError(
      "refused",
      `Plain HTTP to ${url.host} would show your token and code to the network. Use https://, or a tunnel to localhost.`,
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
