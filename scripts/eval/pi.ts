import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, request as requestHttp, type Server } from "node:http";
import { request as requestHttps } from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { type Agent, findBound, newAttempt } from "./agent.ts";
import { startJailed } from "./jail.ts";

const RELAY = fileURLToPath(new URL("relay.mjs", import.meta.url));
/** Inside pi's own network namespace, where nothing else listens. */
const PORT = 8080;
export const PI_OFFLINE = { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" };

export interface PiOptions {
  /** pi's script, in the `node_modules` that it was installed to. */
  program: string;
  baseUrl: string;
  model: string;
  apiKey?: string;
  contextWindow: number;
}

/** pi's one way out of its namespace: a socket that leads to the model's chat endpoint and nowhere else. */
async function openDoor(path: string, { baseUrl, apiKey }: PiOptions): Promise<Server> {
  const url = new URL(`${baseUrl.replace(/\/$/, "")}/chat/completions`);
  const headers = {
    "content-type": "application/json",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  };
  const server = createServer((incoming, outgoing) => {
    if (incoming.url !== "/v1/chat/completions") return void outgoing.writeHead(404).end();
    const upstream = (url.protocol === "https:" ? requestHttps : requestHttp)(url, {
      method: "POST",
      headers,
    });
    upstream.on("response", (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    upstream.on("error", () => outgoing.destroy());
    outgoing.on("close", () => upstream.destroy());
    incoming.pipe(upstream);
  });
  await once(server.listen(path), "listening");
  return server;
}

export function configurePi(
  home: string,
  { baseUrl, model, contextWindow }: Omit<PiOptions, "program">,
): void {
  const folder = join(home, ".pi/agent");
  mkdirSync(folder, { recursive: true });
  const provider = {
    baseUrl,
    api: "openai-completions",
    apiKey: "none",
    models: [{ id: model, contextWindow }],
  };
  // pi's default reserve exceeds a small window, and would have it compact after every reply.
  const compaction = { reserveTokens: Math.min(16_384, contextWindow / 4) };
  writeFileSync(join(folder, "models.json"), JSON.stringify({ providers: { eval: provider } }));
  writeFileSync(
    join(folder, "settings.json"),
    JSON.stringify({ defaultProvider: "eval", defaultModel: model, compaction }),
  );
}

/** Drives pi, in a network namespace that has nothing but loopback. */
export function createPi(options: PiOptions): Agent {
  return async (prompt, place, bounds) => {
    configurePi(place.home, { ...options, baseUrl: `http://127.0.0.1:${PORT}/v1` });
    const socket = join(place.base, "model.sock");
    const door = await openDoor(socket, options);
    const command = [
      process.execPath,
      RELAY,
      socket,
      String(PORT),
      process.execPath,
      options.program,
      "--mode",
      "json",
      "-p",
      prompt,
    ];
    const readable = [options.program.replace(/(?<=\/node_modules)\/.*/, "")];
    const child = startJailed(command, place, { network: false, env: PI_OFFLINE, readable });
    const ended = Promise.all([once(child, "close"), text(child.stderr)]);
    const attempt = newAttempt();
    const stop = (reason: string | undefined) => {
      attempt.stopped ??= reason;
      if (reason) child.kill("SIGKILL");
    };
    const timer = setTimeout(() => stop("time limit"), bounds.seconds * 1000);
    let failure: string | undefined;
    for await (const line of createInterface({ input: child.stdout })) {
      const event = line.startsWith("{") && !attempt.stopped ? JSON.parse(line) : {};
      if (event.type === "message_end" && event.message.role === "assistant") {
        const { usage, content, errorMessage } = event.message;
        attempt.steps++;
        attempt.inputTokens += usage.input + usage.cacheRead + usage.cacheWrite;
        attempt.outputTokens += usage.output;
        attempt.answer = content.map((part: { text?: string }) => part.text ?? "").join("");
        failure = errorMessage;
      }
      if (event.type === "tool_execution_end")
        attempt.trace.push(
          `${event.toolName}${event.isError ? ` FAILED ${JSON.stringify(event.result).slice(0, 500)}` : ""}`,
        );
      if (event.type === "turn_end" && event.toolResults.length > 0) stop(findBound(attempt, bounds));
    }
    const [[code], stderr] = await ended;
    clearTimeout(timer);
    door.closeAllConnections();
    door.close();
    attempt.stopped ??= code === 0 ? failure : `pi exited with ${code}: ${stderr.trim().slice(-400)}`;
    return attempt;
  };
}
