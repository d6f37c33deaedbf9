// Every provider, as data over the wire adapters. `docs/models/providers.md` has the same table for users.
import { suggestNearest } from "../base/nearest.ts";
import { foldName } from "../config/settings-layer.ts";
import { StemError } from "../base/errors.ts";

export type Wire = "chat" | "responses" | "messages" | "ollama" | "embedded";

export interface Provider {
  id: string;
  name: string;
  /** A model's facts can name another. */
  wire: Wire;
  /** How the user gets in. A `server` is the user's own, and a key is optional there. */
  access: "key" | "subscription" | "server" | "embedded";
  baseUrl?: string;
  /** The variables that people usually keep the key in. */
  keyVariables?: string[];
  /** If this is set, the key in those variables is for the gateway that it names. */
  urlVariable?: string;
  keyPage?: string;
  /** Whose rows of the bundled catalogue apply, if not its own. */
  catalogue?: string;
  /** The model to suggest: the highest version among those that match. */
  suggested?: RegExp;
  /** How chat completions are told the effort, if not by `reasoning_effort`. */
  effortField?: "reasoning" | "thinking";
  /** Models that refuse an assistant message without `reasoning_content`. */
  demandsThought?: RegExp;
  /** Models that cache only what `cache_control` marks, over chat completions. */
  marksCache?: RegExp;
  /** The header that keeps a conversation on one upstream, and so on one cache. */
  sessionHeader?: string;
}

const GATEWAY = {
  wire: "chat",
  access: "key",
  effortField: "reasoning",
  marksCache: /^~?(anthropic|qwen)\//,
  suggested: /^anthropic\/claude-sonnet-[\d.]+$/,
} as const;

export const PROVIDERS: Provider[] = [
  {
    id: "openai",
    name: "OpenAI",
    wire: "responses",
    access: "key",
    baseUrl: "https://api.openai.com/v1",
    keyVariables: ["OPENAI_API_KEY"],
    urlVariable: "OPENAI_BASE_URL",
    keyPage: "https://platform.openai.com/api-keys",
    suggested: /^gpt-[\d.]+(-sol)?$/,
  },
  {
    id: "anthropic",
    name: "Anthropic",
    wire: "messages",
    access: "key",
    baseUrl: "https://api.anthropic.com/v1",
    keyVariables: ["ANTHROPIC_API_KEY"],
    urlVariable: "ANTHROPIC_BASE_URL",
    keyPage: "https://platform.claude.com/settings/keys",
    suggested: /^claude-sonnet-\d+(-\d)?$/,
  },
  {
    id: "google-ai-studio",
    name: "Google AI Studio",
    wire: "chat",
    access: "key",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    keyPage: "https://aistudio.google.com/apikey",
    suggested: /^gemini-[\d.]+-flash$/,
  },
  {
    ...GATEWAY,
    id: "openrouter",
    name: "OpenRouter",
    baseUrl: "https://openrouter.ai/api/v1",
    keyVariables: ["OPENROUTER_API_KEY"],
    keyPage: "https://openrouter.ai/keys",
    sessionHeader: "x-session-id",
  },
  {
    id: "deepseek",
    name: "DeepSeek",
    wire: "chat",
    access: "key",
    baseUrl: "https://api.deepseek.com",
    keyVariables: ["DEEPSEEK_API_KEY"],
    keyPage: "https://platform.deepseek.com/api_keys",
    suggested: /-pro$/,
    effortField: "thinking",
    demandsThought: /./,
  },
  {
    id: "groq",
    name: "Groq",
    wire: "chat",
    access: "key",
    baseUrl: "https://api.groq.com/openai/v1",
    keyVariables: ["GROQ_API_KEY"],
    keyPage: "https://console.groq.com/keys",
    suggested: /gpt-oss-120b/,
  },
  {
    id: "cerebras",
    name: "Cerebras",
    wire: "chat",
    access: "key",
    baseUrl: "https://api.cerebras.ai/v1",
    keyVariables: ["CEREBRAS_API_KEY"],
    keyPage: "https://cloud.cerebras.ai",
    suggested: /gpt-oss-120b/,
  },
  {
    ...GATEWAY,
    id: "kilo-code",
    name: "Kilo Code",
    baseUrl: "https://api.kilo.ai/api/gateway",
    keyVariables: ["KILO_API_KEY", "KILOCODE_API_KEY"],
    keyPage: "https://app.kilo.ai",
    catalogue: "openrouter",
  },
  {
    id: "opencode-zen",
    name: "OpenCode Zen",
    wire: "chat",
    access: "key",
    baseUrl: "https://opencode.ai/zen/v1",
    keyVariables: ["OPENCODE_API_KEY"],
    keyPage: "https://opencode.ai/auth",
    suggested: /^claude-sonnet-/,
    demandsThought: /^(deepseek|kimi)/,
    sessionHeader: "x-opencode-session",
  },
  {
    id: "ollama-cloud",
    name: "Ollama Cloud",
    wire: "ollama",
    access: "key",
    baseUrl: "https://ollama.com",
    keyVariables: ["OLLAMA_API_KEY"],
    keyPage: "https://ollama.com/settings/keys",
  },
  { id: "ollama", name: "Ollama", wire: "ollama", access: "server", baseUrl: "http://127.0.0.1:11434" },
  { id: "lm-studio", name: "LM Studio", wire: "chat", access: "server", baseUrl: "http://127.0.0.1:1234/v1" },
  { id: "openai-compatible", name: "OpenAI-compatible endpoint", wire: "chat", access: "server" },
  {
    id: "chatgpt",
    name: "ChatGPT",
    wire: "responses",
    access: "subscription",
    baseUrl: "https://api.openai.com/v1",
    catalogue: "openai",
    suggested: /^gpt-[\d.]+(-sol)?$/,
  },
  {
    id: "github-copilot",
    name: "GitHub Copilot",
    wire: "chat",
    access: "subscription",
    baseUrl: "https://api.githubcopilot.com",
    suggested: /^claude-sonnet-/,
  },
  { id: "local", name: "Embedded model", wire: "embedded", access: "embedded" },
];

export function lookUpProvider(id: string): Provider | undefined {
  return PROVIDERS.find((provider) => foldName(provider.id) === foldName(id));
}

export function findProvider(id: string, code: "invalid_settings" | "usage" = "invalid_settings"): Provider {
  const found = lookUpProvider(id);
  if (found) return found;
  const ids = PROVIDERS.map((provider) => provider.id);
  throw new StemError(
    code,
    `Unknown provider "${id}".${suggestNearest(id, ids)} Choose from ${ids.join(", ")}.`,
  );
}
