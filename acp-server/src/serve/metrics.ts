import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";

/** The endpoint needs no token, so no label names a user, a workspace or a session. */
export interface Metrics {
  registry: Registry;
  requests: Histogram<"route" | "status">;
  streams: Gauge;
  runningTurns: Gauge;
  turns: Counter<"outcome">;
  takeovers: Counter;
  intents: Histogram<"body">;
  tokens: Counter<"direction">;
}

export function createMetrics(): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const define = <Label extends string>(name: string, help: string, ...labelNames: Label[]) => ({
    name: `stemcode_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  return {
    registry,
    requests: new Histogram(define("request_seconds", "Time to answer an API request", "route", "status")),
    streams: new Gauge(define("open_streams", "Event streams that this replica holds")),
    runningTurns: new Gauge(define("running_turns", "Turns that this replica owns")),
    turns: new Counter(define("turns_total", "Turns that have ended", "outcome")),
    takeovers: new Counter(define("takeovers_total", "Turns continued after their owner had gone")),
    intents: new Histogram({
      ...define("intent_seconds", "Time from a tool call to its result", "body"),
      buckets: [0.01, 0.1, 1, 10, 60, 600],
    }),
    tokens: new Counter(define("tokens_total", "Tokens of the turns that have ended", "direction")),
  };
}
