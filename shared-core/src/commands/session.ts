import { StemError } from "../base/errors.ts";
import type { Command } from "./command.ts";
import { defineCommands } from "./define.ts";

const copying = () => import("./session/copy.ts");
const transfer = () => import("./session/transfer.ts");

/** The ACP handler table answers these, so one gets here only if it was posted straight to a server. */
const refuse = (name: string) => () =>
  Promise.reject(
    new StemError("usage", `/${name} is for a client to answer. Send to another session's key instead.`),
  );

export const sessionCommands: Command[] = defineCommands("Session", "agent", {
  new: {
    description: "End this session, which commits its changes, and start another",
    run: refuse("new"),
  },
  resume: {
    hint: "[id]",
    description: "Continue an earlier session, and leave this one as it is",
    run: refuse("resume"),
  },
  session: {
    description: "Show this session's id, size and token use",
    run: async (_, control) => (await import("./session/summary.ts")).summarize(control),
  },
  rename: {
    hint: "TITLE",
    description: "Give this session another title",
    run: async (title, control) => (await import("./session/rename.ts")).renameSession(title, control),
  },
  clone: {
    description: "Continue in a copy of this session",
    run: async (_, control, signal) => (await copying()).clone(control, signal),
    inWorkspace: async (request, services) => (await copying()).copyJournal(request, services),
  },
  fork: {
    hint: "[turn]",
    description: "Start a new session from before an earlier message",
    run: async (argument, control, signal) => (await copying()).fork(argument, control, signal),
  },
  tree: {
    hint: "[turn]",
    description: "Show every branch of this conversation, and move to a turn on one",
    run: async (argument, control, signal) =>
      (await import("./session/tree.ts")).moveInTree(argument, control, signal),
  },
  export: {
    hint: "[json|html] [path]",
    description: "Save this session as one web page, or as JSON for /import",
    run: async (...call) => (await transfer()).exportSession(...call),
    inWorkspace: async (...call) => (await transfer()).saveExport(...call),
  },
  import: {
    hint: "PATH",
    description: "Continue a session that /export json saved",
    run: async (...call) => (await transfer()).importSession(...call),
    inWorkspace: async (request, services) => (await transfer()).loadImport(request, services),
  },
  share: {
    description: "Upload this session as a secret gist, after you confirm",
    run: async (...call) => (await transfer()).shareSession(...call),
    inWorkspace: async (...call) => (await transfer()).uploadGist(...call),
  },
});
