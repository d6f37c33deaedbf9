// The file tools on a real scratch workspace, called as the gate calls them.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import iconv from "iconv-lite";
import { afterTest } from "../../../acp-server/test/support/cleanup.ts";
import { parseArguments } from "../../src/protocol/tool-schema.ts";
import { createFileTools } from "../../src/tools/file-tools.ts";
import { createPathPolicy } from "../../src/workspace/path-policy.ts";

export const signal = new AbortController().signal;
export const encode = (text: string, encoding: string) => iconv.encode(text, encoding);
/** Each character as one byte. */
export const raw = (text: string) => Buffer.from(text, "latin1");
export const patchOf = (...lines: string[]) => ({
  patch: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n"),
});

export function createWorkspace(files: Record<string, string | Uint8Array> = {}, options = {}) {
  const base = fs.realpathSync.native(fs.mkdtempSync(join(tmpdir(), "stemcode-files-")));
  afterTest(() => fs.rmSync(base, { recursive: true, force: true }));
  const root = join(base, "project");
  fs.mkdirSync(root);
  const paths = createPathPolicy({ root, home: join(base, "home") });
  const tools = createFileTools({ paths, restoreSecrets: (text) => text, ...options });

  const workspace = {
    base,
    root,
    paths,
    tools,
    path: (name: string) => join(root, name),
    bytes: (name: string) => fs.readFileSync(join(root, name)),
    read: (name: string) => fs.readFileSync(join(root, name), "utf8"),
    list: () => fs.readdirSync(root, { recursive: true }).map(String).sort(),
    write(name: string, content: string | Uint8Array) {
      fs.mkdirSync(dirname(join(root, name)), { recursive: true });
      fs.writeFileSync(join(root, name), content);
    },
    prepare(name: string, input: object, context = {}) {
      const tool = tools.find((candidate) => candidate.name === name)!;
      return tool.prepare(parseArguments(name, tool.schema, input), {
        agentId: "main",
        limits: { profile: "build", editMode: "allowEdits", shellMode: "default" },
        signal,
        authorizeRead: async () => {},
        ...context,
      });
    },
    run: async (call): Promise<any> => (await call.run({ signal, showOutput() {} })).content,
    call: async (name: string, input: object, context = {}) =>
      workspace.run(await workspace.prepare(name, input, context)),
    replace: (path: string, search: string, replace: string, more = {}) =>
      workspace.call("search_and_replace", { path, search, replace, ...more }),
  };
  for (const [name, content] of Object.entries(files)) workspace.write(name, content);
  return workspace;
}
