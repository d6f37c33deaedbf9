// A `Body` as named methods with JSON on both sides: over HTTP for a laptop, over stdio for the cloud.
import * as z from "zod";
import type { Body } from "../body.ts";
import type { CallProgress } from "../executor.ts";
import * as values from "./values.ts";

const nothing = z.object({});

export const METHODS = {
  ping: { params: nothing, result: z.null() },
  listAdditions: { params: nothing, result: values.additions },
  describe: { params: nothing, result: values.description },
  beginTurn: {
    params: z.object({
      turnId: values.id,
      prompt: z.array(values.contentBlock),
      maxTokens: z.number().optional(),
    }),
    result: values.turnStart,
  },
  call: { params: values.callRequest, result: values.callResult },
  beginDelegation: {
    params: z.object({ request: values.callRequest, view: values.callView }),
    result: values.callResult.nullable(),
  },
  endDelegation: {
    params: z.object({ request: values.callRequest, result: values.callResult }),
    result: values.callResult,
  },
  endTurn: {
    params: z.object({ turnId: values.id, outcome: z.enum(["completed", "failed", "cancelled"]) }),
    result: values.turnChanges.nullable(),
  },
  forgetReads: {
    params: z.object({ agentId: z.string(), exceptPaths: z.array(z.string()) }),
    result: z.null(),
  },
  runCommand: { params: values.commandRequest, result: values.commandResult },
  listChanges: { params: nothing, result: z.array(values.turnChanges) },
  readChange: { params: z.object({ turnId: values.id, path: z.string() }), result: values.fileChangeDetail },
  decideChange: { params: values.changeDecision, result: values.revertOutcome },
  undoTurns: { params: z.object({ turnIds: z.array(values.id) }), result: values.revertOutcome },
  findFiles: { params: z.object({ query: z.string() }), result: z.array(z.string()) },
  planCommit: { params: nothing, result: values.commitPlan },
  commit: { params: z.object({ message: z.string() }), result: z.string() },
  enter: { params: nothing, result: values.whereabouts },
  exportChanges: { params: nothing, result: values.handover },
  importChanges: {
    params: z.object({ turnId: values.id, handover: values.handover, from: z.string() }),
    result: values.adoption,
  },
};

export type Method = keyof typeof METHODS;
export type Params<Name extends Method> = z.infer<(typeof METHODS)[Name]["params"]>;
export type Result<Name extends Method> = z.infer<(typeof METHODS)[Name]["result"]>;

export interface CallOptions {
  signal: AbortSignal;
  onProgress?: (progress: CallProgress) => void;
}

const HANDLERS: {
  [Name in Method]: (body: Body, params: Params<Name>, options: CallOptions) => Promise<Result<Name>>;
} = {
  ping: async () => null,
  listAdditions: (body) => body.listAdditions(),
  describe: (body, _, { signal }) => body.describe(signal),
  beginTurn: (body, { turnId, prompt, maxTokens }, { signal }) =>
    body.beginTurn(turnId, prompt, signal, maxTokens),
  call: (body, request, { signal, onProgress = () => {} }) => body.call(request, onProgress, signal),
  beginDelegation: async (body, { request, view }, { signal }) =>
    (await body.delegation.begin(request, view, signal)) ?? null,
  endDelegation: (body, { request, result }, { signal }) => body.delegation.end(request, result, signal),
  endTurn: async (body, { turnId, outcome }, { signal }) =>
    (await body.endTurn(turnId, outcome, signal)) ?? null,
  forgetReads: (body, { agentId, exceptPaths }) => body.forgetReads(agentId, exceptPaths).then(() => null),
  runCommand: (body, request, { signal, onProgress }) =>
    body.runCommand(request, signal, (text) => onProgress?.({ type: "output", text })),
  listChanges: (body) => body.changes.list(),
  readChange: (body, { turnId, path }) => body.changes.read(turnId, path),
  decideChange: (body, decision) => body.changes.decide(decision),
  undoTurns: (body, { turnIds }, { signal }) => body.changes.undoTurns(turnIds, signal),
  findFiles: (body, { query }, { signal }) => body.findFiles(query, signal),
  planCommit: (body, _, { signal }) => body.planCommit(signal),
  commit: (body, { message }, { signal }) => body.commit(message, signal),
  enter: (body, _, { signal }) => body.enter(signal),
  exportChanges: (body, _, { signal }) => body.exportChanges(signal),
  importChanges: (body, { turnId, handover, from }, { signal }) =>
    body.importChanges(turnId, handover, from, signal),
};

/** Runs a method whose parameters `METHODS` has checked. */
export function callMethod<Name extends Method>(
  body: Body,
  method: Name,
  params: Params<Name>,
  options: CallOptions,
): Promise<Result<Name>> {
  return HANDLERS[method](body, params, options);
}
