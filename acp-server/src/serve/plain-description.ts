import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openLocalWorkplace } from "@stemcode/core/sessions";
import type { Description } from "@stemcode/core/protocol/executor";
import { NOBODY } from "./nobody.ts";

/** The built-in tools, as the real executor declares them for an empty folder, and nothing about this machine. */
export async function describePlainly(): Promise<Description> {
  const root = mkdtempSync(join(tmpdir(), "stemcode-"));
  const { executor } = await openLocalWorkplace({
    root,
    home: join(root, "home"),
    env: { PATH: process.env.PATH },
    flags: {},
    additionalDirectories: [],
    sessionId: "plain",
    frontend: NOBODY,
  });
  try {
    const { tools, delegationTimeoutSeconds } = await executor.describe({}, new AbortController().signal);
    const environment = "Tool calls run on the user's machine. Paths are relative to its workspace.";
    return { root: ".", environment, instructions: [], profiles: [], tools, delegationTimeoutSeconds };
  } finally {
    await executor.close();
    rmSync(root, { recursive: true, force: true });
  }
}
