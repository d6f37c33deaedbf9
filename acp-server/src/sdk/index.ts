// The SDK: a `SessionClient` over an agent in a child process, which keeps the agent out of the program's own.
import { resolve } from "node:path";
import { messageOf, StemError } from "@stemcode/core/base/errors";
import type { ClientSession } from "@stemcode/core/client/session";
import { TOOL_CALL_REQUEST, type ToolCallParams, type ToolCallResult } from "@stemcode/core/protocol/meta";
import { spawnAgent } from "./agent-process.ts";
import type { Agent, AgentOptions, Tool } from "./api.ts";
import { SdkSession } from "./session.ts";

function checkTools(tools: Tool[]): void {
  for (const [index, tool] of tools.entries()) {
    const problem =
      typeof tool.name !== "string" || !/^[\w-]{1,56}$/.test(tool.name)
        ? "needs a name of up to 56 letters, digits, _ and -"
        : tools.findIndex(({ name }) => name === tool.name) < index
          ? "is given twice. Rename one of them"
          : typeof tool.run !== "function" || typeof tool.description !== "string"
            ? "needs a description and a function called run"
            : undefined;
    if (problem) throw new StemError("usage", `The tool "${tool.name}" ${problem}.`);
  }
}

async function runTool(tools: Tool[], params: ToolCallParams, signal: AbortSignal): Promise<ToolCallResult> {
  const { name, input, sessionId } = params;
  try {
    const value: unknown = await tools.find((tool) => tool.name === name)?.run(input, { sessionId, signal });
    return { content: typeof value === "string" ? value : (JSON.stringify(value) ?? "") };
  } catch (error) {
    return { content: messageOf(error), failed: true };
  }
}

export async function startAgent(options: AgentOptions = {}): Promise<Agent> {
  const { tools = [] } = options;
  const token = options.env?.STEMCODE_ACP_AUTH_TOKEN ?? process.env.STEMCODE_ACP_AUTH_TOKEN;
  const sessions = new WeakMap<ClientSession, SdkSession>();
  checkTools(tools);
  const { client, close } = spawnAgent(options, {
    tools: tools.map(({ name, description, parameters, readOnly, approval }) => ({
      name,
      description,
      parameters,
      readOnly,
      approval,
    })),
    handlers: { [TOOL_CALL_REQUEST]: (params: ToolCallParams, signal) => runTool(tools, params, signal) },
    // While a session is not ready, its updates are the replay of earlier turns.
    updated: (session, update) => session.ready && sessions.get(session)?.turn?.showUpdate(update),
    turnEnded: (session, result) => sessions.get(session)?.turnEnded(result),
    requested(request) {
      const session = client.find(request.sessionId);
      const turn = session && sessions.get(session)?.turn;
      if (turn) turn.showRequest(request);
      else request.cancel();
    },
  });
  try {
    await client.initialize();
    if (token) await client.rpc.request("authenticate", { methodId: "token", _meta: { token } });
  } catch (error) {
    await close();
    throw error;
  }
  return {
    async openSession({ cwd = ".", id } = {}) {
      const session =
        client.find(id) ?? (await client.open({ cwd: resolve(options.cwd ?? ".", cwd), id, replay: false }));
      const known = sessions.get(session) ?? new SdkSession(client, session);
      sessions.set(session, known);
      return known;
    },
    close,
  };
}
