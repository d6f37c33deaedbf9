// A steer is a message that the user sends during a turn. It waits in the session's queue like any prompt, so it
// becomes the next turn unless the running one takes it first. That is why it cannot be lost or sent twice.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { messageOf } from "../base/errors.ts";
import { createQueue } from "../base/queue.ts";
import type { Instructions } from "../protocol/executor.ts";
import type { EntryBody, Steer } from "../session/entries.ts";
import { findSteer, textOf } from "../session/messages.ts";
import { tellInstructions } from "./briefing.ts";
import type { Run, Steering } from "./run.ts";
import { steerUpdates } from "./updates.ts";

const PREFACE = {
  main: "The user sent this while you were working. Take it into account before you go on:",
  subagent: "The user sent this to the agent that gave you your task. Follow it where it concerns your task:",
};

interface Delivered {
  text: string;
  steer: Steer;
  instructions: Instructions[];
}

const toNote = ({ text, steer }: Delivered, reader: keyof typeof PREFACE): EntryBody => ({
  type: "note",
  text: `${PREFACE[reader]}\n\n${text}`,
  steer,
});

/** The steering of a turn's main agent, whose log records each steer, whichever agent comes to read it first. */
export function createSteering(
  main: Pick<Run, "steers" | "conversation" | "executor" | "frontend" | "emit" | "model" | "signal">,
): Steering {
  const { steers, conversation, executor, signal } = main;
  const delivered: Delivered[] = [];
  /** Those that could not be prepared. Each is left to become a turn, which reports the failure as usual. */
  const deferred = new Set<string>();
  const inOrder = createQueue();
  const listWaiting = () => steers.list().filter((id) => !deferred.has(id));

  async function prepare(id: string, prompt: ContentBlock[]): Promise<Delivered | undefined> {
    try {
      const request = { turnId: id, prompt, maxTokens: main.model.contextWindow / 6, isSteer: true };
      const { instructions = [], content, prompt: shown } = await executor.beginTurn(request, signal);
      const images = content.filter((part) => part.type === "image");
      return { text: textOf(content), steer: { id, prompt: shown, images }, instructions };
    } catch (error) {
      deferred.add(id);
      const title = "Your message could not be delivered, and waits for the end of this turn.";
      if (!signal.aborted)
        main.frontend.notify({ severity: "warning", title, description: messageOf(error) });
      return undefined;
    }
  }

  async function take(id: string): Promise<void> {
    // A server's replica may have stopped between logging it and removing it.
    let steer = findSteer(conversation.entries, id);
    if (!steer) {
      const prompt = await steers.read(id);
      const prepared = prompt && (await prepare(id, prompt));
      if (!prepared || signal.aborted || !(await steers.claim(id))) return;
      await conversation.append(toNote(prepared, "main"));
      delivered.push(prepared);
      steer = prepared.steer;
    }
    steerUpdates(steer).forEach(main.emit);
    await steers.remove(id);
  }

  async function takeAll(): Promise<void> {
    for (let id; !signal.aborted && (id = listWaiting()[0]);) await take(id);
  }

  function createReader(reader: keyof typeof PREFACE, read: number): Steering {
    const hasUnread = () => read < delivered.length || listWaiting().length > 0;
    return {
      hasUnread,
      onUnread(listener) {
        const check = () => {
          if (!hasUnread()) return;
          stop();
          listener();
        };
        const stop = steers.watch(check);
        check();
        return stop;
      },
      async deliver(run) {
        if (!hasUnread()) return false;
        await inOrder(takeAll);
        const unread = delivered.slice(read);
        read = delivered.length;
        for (const message of unread) {
          if (reader === "subagent") await run.conversation.append(toNote(message, reader));
          await tellInstructions(run, message.instructions);
        }
        return unread.length > 0;
      },
      forSubagent: () => createReader("subagent", read),
    };
  }

  return createReader("main", 0);
}

/** Puts a question to the user, and withdraws it if they send a message instead. Then the result is undefined. */
export async function unlessSteered<T>(
  { steering, signal }: Pick<Run, "steering" | "signal">,
  ask: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  if (steering.hasUnread()) return undefined;
  const steered = new AbortController();
  const stop = steering.onUnread(() => steered.abort());
  try {
    return await ask(AbortSignal.any([signal, steered.signal]));
  } catch (error) {
    if (signal.aborted || !steered.signal.aborted) throw error;
    return undefined;
  } finally {
    stop();
  }
}
