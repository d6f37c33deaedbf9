import type { Step } from "../../support/scripted-provider.ts";

/** Every reply counts 100 input tokens, 60 of them cached where the API can say so, and 10 output tokens. */
export interface Protocol {
  check(request: Exchange): void;
  /** Without its last event, the stream has no finish reason. */
  encode(step: Step, request: Exchange): any[];
}

export interface Exchange {
  id: string;
  path: string;
  headers: any;
  body: any;
  /** What this server has signed, and how many replies it has made. */
  issued: Map<string, unknown>;
  count: number;
}
