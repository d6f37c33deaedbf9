import type { AgentContext, ClientCapabilities, McpServer } from "@agentclientprotocol/sdk";
import { realpathSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { findProfile } from "../agent/profiles.ts";
import { replayUpdates, usageUpdates } from "../agent/updates.ts";
import { StemError } from "../base/errors.ts";
import { type LoadMeta, metaOf } from "../protocol/meta.ts";
import { type Conversation, createConversation, openConversation } from "../session/conversation.ts";
import { toServerSettings } from "./editor-servers.ts";
import { sendUpdate } from "../protocol/client/channel.ts";
import { LiveSession } from "./live-session.ts";
import { toChoices } from "./options.ts";
import type { AgentOptions, Place } from "./wiring.ts";

export interface Peer {
  client: AgentContext;
  capabilities: ClientCapabilities;
}

interface OpenParams {
  cwd: string;
  additionalDirectories?: string[];
  mcpServers?: McpServer[];
  _meta?: Record<string, unknown> | null;
}

export function resolveFolder(path: string): string {
  if (isAbsolute(path) && statSync(path, { throwIfNoEntry: false })?.isDirectory())
    return realpathSync.native(path);
  throw new StemError("usage", `${path} is not a folder. Give the absolute path of one that exists.`);
}

function toPlace({ cwd, additionalDirectories = [], mcpServers = [] }: OpenParams): Place {
  return {
    root: resolveFolder(cwd),
    additionalDirectories: additionalDirectories.map(resolveFolder),
    mcpServers: toServerSettings(mcpServers),
  };
}

/** The sessions that one client has open. */
export class OpenSessions {
  #options: AgentOptions;
  #live = new Set<LiveSession>();

  constructor(options: AgentOptions) {
    this.#options = options;
  }

  find(sessionId: string): LiveSession | undefined {
    return [...this.#live].find(({ channel }) => channel.sessionId === sessionId);
  }

  get(sessionId: string): LiveSession {
    const live = this.find(sessionId);
    if (!live)
      throw new StemError("session_not_found", `Session ${sessionId} is not open. Load or resume it first.`);
    return live;
  }

  async create(peer: Peer, params: OpenParams): Promise<LiveSession> {
    const place = toPlace(params);
    const conversation = await createConversation(this.#options.store, place.root);
    return this.#adopt(peer, place, conversation).catch(async (error: unknown) => {
      await this.#options.store.delete(conversation.id);
      throw error;
    });
  }

  async resume(peer: Peer, params: OpenParams & { sessionId: string }): Promise<LiveSession> {
    const { store, hosting } = this.#options;
    const { sessionId } = params;
    const place = toPlace(params);
    if (hosting) return this.#adopt(peer, place, hosting.conversation);
    // After `/new` or `/resume`, the conversation is already open under the client's old id.
    const open = [...this.#live].find(({ session }) => session.conversation.id === sessionId);
    const stale = this.find(sessionId);
    if (stale && stale !== open) await this.close(stale);
    if (open) {
      open.channel.sessionId = sessionId;
      return open;
    }
    const conversation = await openConversation(store, sessionId).catch(async (error: unknown) => {
      if (!(error instanceof StemError && error.code === "session_locked" && metaOf<LoadMeta>(params)?.fork))
        throw error;
      return createConversation(store, place.root, {
        forkedFrom: sessionId,
        entries: (await store.read(sessionId)).entries,
      });
    });
    return this.#adopt(peer, place, conversation);
  }

  async close(live: LiveSession): Promise<void> {
    this.#live.delete(live);
    await live.close();
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#live].map((live) => this.close(live)));
  }

  async #adopt(peer: Peer, place: Place, conversation: Conversation): Promise<LiveSession> {
    let live: LiveSession | undefined;
    try {
      const children = peer.capabilities.subagents
        ? (await import("../protocol/client/child-sessions.ts")).createChildSessions()
        : undefined;
      live = await LiveSession.open(
        this.#options,
        { ...peer, sessionId: conversation.id, children },
        place,
        conversation,
      );
      await this.#applyFlags(live);
      this.#live.add(live);
      return live;
    } catch (error) {
      await (live ?? conversation).close();
      throw error;
    }
  }

  /** Flags beat what a resumed session chose earlier. */
  async #applyFlags(live: LiveSession): Promise<void> {
    const { profile, model, thinking } = this.#options.flags;
    const { conversation } = live.session;
    const earlier = conversation.choices;
    const choices = {
      ...(profile && { profile: findProfile(live.profiles(), profile, live.additions().problems).name }),
      ...(model && earlier.model && toChoices("model", model, [], live.provider())),
      ...(thinking && earlier.thinking && toChoices("thinking", thinking, [], live.provider())),
    };
    if (Object.keys(choices).length > 0) await conversation.append({ type: "choices", choices });
  }
}

/** Sends the conversation to the client as it happened. */
export async function replay(live: LiveSession): Promise<void> {
  const { conversation } = live.session;
  let sent = 0;
  for (const entry of conversation.path.slice()) {
    for (const update of replayUpdates(entry)) {
      const written = sendUpdate(live.channel, update);
      // Waiting now and then keeps a long session from piling up in memory.
      if (++sent % 200 === 0) await written;
    }
  }
  usageUpdates(conversation).forEach(live.session.emit);
}
