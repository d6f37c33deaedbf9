import assert from "node:assert/strict";
import type { Browser, BrowserContext, BrowserContextOptions } from "playwright-core";
import { driveView } from "../../../hosts/support/scenario.ts";
import { afterTest } from "../../../support/cleanup.ts";

/** A browser profile of its own: another person. */
export async function openProfile(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext(options);
  afterTest(() => context.close());
  return context;
}

/** A tab on the server's page. It fails the test at any script error or breach of the page's policy. */
export async function openTab(context: BrowserContext, url: string, token?: string) {
  const page = await context.newPage();
  const view = driveView(page);
  afterTest(async (passed) => {
    if (!passed && !page.isClosed()) console.log(await page.locator("body").innerText());
    // Chromium logs each refused or broken request, which the tests cause on purpose.
    assert.deepEqual(
      view.faults.filter((fault) => !fault.startsWith("Failed to load resource")),
      [],
    );
  });
  const tab = {
    ...view,
    page,
    region: (name: string) => page.getByRole("region", { name, exact: true }),
    /** The text of the conversation. */
    said: () => page.getByRole("log").innerText(),
    hear: (text: string | RegExp) => page.getByRole("log").getByText(text).first().waitFor(),
    idle: () => view.button("Stop").waitFor({ state: "hidden" }),
    key: () => page.url().split("/").at(-1)!,
    async signIn(given: string) {
      await page.getByLabel("Token").fill(given);
      await page.keyboard.press("Enter");
    },
    async startInCloud(repository: string) {
      await page.getByLabel("Repository").fill(repository);
      await page.keyboard.press("Enter");
      await view.see("What are we building?");
    },
  };
  await page.goto(url);
  if (token) await tab.signIn(token);
  return tab;
}
