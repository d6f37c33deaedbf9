export const SHARED_OPTIONS = { cwd: { type: "string" }, "sandbox-mode": { type: "string" } } as const;

export interface AgentArguments {
  prompt?: string;
  session?: string;
  cwd?: string;
  "sandbox-mode"?: string;
}

export const resumeCommand = (key: string): string => `stemcode agent --session ${key}`;
