import type { Command } from "./command.ts";
import { defineCommands } from "./define.ts";

const switching = () => import("./model/switch.ts");
const effort = () => import("./model/effort.ts");

export const modelCommands: Command[] = [
  ...defineCommands("Model", "agent", {
    budget: {
      hint: "[status|local [path] [dollars]|cloud [url]|off]",
      description: "Show the spending, or set a monthly budget",
      run: async (...request) => (await import("./budget/run.ts")).runBudget(...request),
    },
    onboard: {
      hint: "[provider] [url] [model]",
      description: "Set up a provider: a subscription, an API key, your own server or the embedded model",
      run: async (...call) => (await import("./model/onboard.ts")).onboard(...call),
    },
    provider: {
      hint: "[list|name|forget name]",
      description: "Switch to another provider, or remove one's saved key",
      run: async (...call) => (await switching()).switchProvider(...call),
    },
    models: {
      hint: "[model|search]",
      description: "Pick from the provider's models",
      run: async (...call) => (await switching()).pickModel(...call),
    },
    use: {
      hint: "MODEL",
      description: "Switch to a model",
      run: async (...call) => (await switching()).useModel(...call),
    },
    thinking: {
      hint: "[on|off|default]",
      description: "Whether the model thinks before it answers",
      run: async (...call) => (await effort()).setThinking(...call),
    },
    reasoning: {
      hint: "[show|EFFORT|default]",
      description: "How hard the model thinks, from none to max",
      run: async (...call) => (await effort()).setReasoning(...call),
    },
  }),
  ...defineCommands("General", "agent", {
    config: {
      description: "Show the provider, the model and where the settings come from",
      run: async (_, control) => (await import("./model/config.ts")).showConfig(control),
    },
  }),
];
