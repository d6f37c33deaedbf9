import { StemError } from "../base/errors.ts";
import type { Command } from "./command.ts";

const copying = () => import("./session/copy.ts");
const transfer = () => import("./session/transfer.ts");

/** The ACP handler table answers these, so one gets here only if it was posted straight to a server. */
const refuse = (name: string) => () =>
  Promise.reject(
    new StemError("usage", `/${name} is for a client to answer. Send to another session's key instead.`),
  );

export const sessionCommands: Command[] = [
  {
    name: "new",
    family: "Session",
    description: "End this session, which commits its changes, and start another",
    side: "agent",
    run: refuse("new"),
  },
  {
    name: "resume",
    family: "Session",
    hint: "[id]",
    description: "Continue an earlier session, and leave this one as it is",
    side: "agent",
    run: refuse("resume"),
  },
  {
    name: "session",
    family: "Session",
    description: "Show this session's id, size and token use",
    side: "agent",
    run: async (_, control) => (await import("./session/summary.ts")).summarize(control),
  },
  {
    name: "rename",
    family: "Session",
    hint: "TITLE",
    description: "Give this session another title",
    side: "agent",
    run: async (title, control) => (await import("./session/rename.ts")).renameSession(title, control),
  },
  {
    name: "clone",
    family: "Session",
    description: "Continue in a copy of this session",
    side: "agent",
    run: async (_, control, signal) => (await copying()).clone(control, signal),
    inWorkspace: async (request, services) => (await copying()).copyJournal(request, services),
  },
  {
    name: "fork",
    family: "Session",
    hint: "[turn]",
    description: "Start a new session from before an earlier message",
    side: "agent",
    run: async (argument, control, signal) => (await copying()).fork(argument, control, signal),
  },
  {
    name: "tree",
    family: "Session",
    hint: "[turn]",
    description: "Show every branch of this conversation, and move to a turn on one",
    side: "agent",
    run: async (argument, control, signal) =>
      (await import("./session/tree.ts")).moveInTree(argument, control, signal),
  },
  {
    name: "export",
    family: "Session",
    hint: "[json|html] [path]",
    description: "Save this session as one web page, or as JSON for /import",
    side: "agent",
    run: async (...call) => (await transfer()).exportSession(...call),
    inWorkspace: async (...call) => (await transfer()).saveExport(...call),
  },
  {
    name: "import",
    family: "Session",
    hint: "PATH",
    description: "Continue a session that /export json saved",
    side: "agent",
    run: async (...call) => (await transfer()).importSession(...call),
    inWorkspace: async (request, services) => (await transfer()).loadImport(request, services),
  },
  {
    name: "share",
    family: "Session",
    description: "Upload this session as a secret gist, after you confirm",
    side: "agent",
    run: async (...call) => (await transfer()).shareSession(...call),
    inWorkspace: async (...call) => (await transfer()).uploadGist(...call),
  },
];
