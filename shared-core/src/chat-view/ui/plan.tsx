import type { PlanEntry } from "@agentclientprotocol/sdk";
import type { VNode } from "preact";
import { makeVisible } from "../../base/visible-text.ts";
import { Disclosure } from "./controls.tsx";
import { Icon } from "./icon.tsx";

const STEPS = {
  pending: { icon: "circle", label: "To do" },
  in_progress: { icon: "current", label: "In progress" },
  completed: { icon: "done", label: "Done" },
} as const;

/** `docked` is the one line above the composer, for when the checklist itself has scrolled away. */
export function Plan({ entries, docked }: { entries: PlanEntry[]; docked?: boolean }): VNode {
  const done = entries.filter((entry) => entry.status === "completed").length;
  const current = docked ? entries.find((entry) => entry.status !== "completed") : undefined;
  return (
    <Disclosure
      class="plan"
      icon="list"
      summary={current ? makeVisible(current.content) : "Plan"}
      aside={<span class="note">{`${done} of ${entries.length}`}</span>}
      auto={!docked}
      body={() => (
        <ol aria-label="Plan">
          {entries.map(({ content, status }) => (
            <li class={status}>
              <Icon name={STEPS[status].icon} />
              <span class="sr-only">{STEPS[status].label}: </span>
              <span>{makeVisible(content)}</span>
            </li>
          ))}
        </ol>
      )}
    />
  );
}
