import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { childEnv } from "@stemcode/core/system/child-env";
import { findBrowser, startProcess } from "@stemcode/core/workspace";
import { inTemporaryFolder } from "@stemcode/core/system/temporary-folder";

/** A browser of the Chromium family, which can show a page as a window without tabs or an address bar. */
export function findAppBrowser(env: NodeJS.ProcessEnv, roots: string[]): string | undefined {
  const hasScreen = ["darwin", "win32"].includes(process.platform) || env.DISPLAY || env.WAYLAND_DISPLAY;
  return hasScreen ? findBrowser(undefined, env, roots) : undefined;
}

/** Shows the address until the window is closed, or `signal` aborts. */
export async function showAppWindow(
  browser: string,
  url: string,
  home: string,
  signal: AbortSignal,
): Promise<void> {
  // With a profile of its own the browser is a process of ours, and none of the user's extensions sees the page.
  await mkdir(join(home, "desktop"), { recursive: true });
  await inTemporaryFolder(join(home, "desktop", "window-"), async (profile) => {
    // Other users can read a command line, so the token travels in a private file.
    const door = join(profile, "open.html");
    await writeFile(door, `<title>StemCode</title><meta http-equiv="refresh" content="0;url=${url}">`);
    // The profile is new each time, and the browser would ask again whether our page may notify.
    const notifications = { [`${new URL(url).origin},*`]: { setting: 1 } };
    await mkdir(join(profile, "Default"));
    await writeFile(
      join(profile, "Default", "Preferences"),
      JSON.stringify({ profile: { content_settings: { exceptions: { notifications } } } }),
    );
    const args = [
      `--app=${pathToFileURL(door).href}`,
      `--user-data-dir=${profile}`,
      "--class=StemCode",
      "--window-size=1200,840",
      "--no-first-run",
      "--no-default-browser-check",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      // The profile keeps nothing, so the keyring need not be unlocked for it.
      "--password-store=basic",
      "--use-mock-keychain",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ];
    const window = await startProcess(browser, args, { cwd: home, env: childEnv(process.env) });
    window.child.stdout?.resume();
    window.child.stderr?.resume();
    if (signal.aborted) await window.stop();
    signal.addEventListener("abort", () => void window.stop());
    await window.exited;
  });
}
