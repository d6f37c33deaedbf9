import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Execution } from "@stemcode/core/protocol/server/events";
import type { ServerClient } from "@stemcode/core/remote";
import { type Account, recall, remember } from "./account.ts";
import { Form, RepositoryField } from "./forms.tsx";
import { Sheet } from "./sign-in.tsx";
import { focusOnMount } from "@stemcode/core/chat-view/parts";

export function NewSession(props: {
  server: ServerClient;
  cloud: Account["cloud"];
  open: (key: string) => void;
}): VNode {
  const { server, cloud, open } = props;
  const [execution, setExecution] = useState<Execution>(cloud.available ? "cloud" : "local");
  async function submit(field: (name: string) => string): Promise<void> {
    const repository = field("repository") || undefined;
    const { key } = await server.call("createSession", { body: { execution, repository } });
    // Offered again next time, without any password in it.
    if (execution === "cloud") remember("repository", repository?.replace(/^(https?:\/\/)[^/]*@/i, "$1"));
    open(key);
  }
  const option = (value: Execution, label: string, note: string, disabled = false): VNode => (
    <label class="option">
      <input
        ref={value === execution ? focusOnMount : undefined}
        type="radio"
        name="execution"
        checked={value === execution}
        disabled={disabled}
        onChange={() => setExecution(value)}
      />
      <span>
        {label}
        <span class="note">{note}</span>
      </span>
    </label>
  );
  const unavailable = cloud.reason ?? "This server has no sandbox.";
  return (
    <Sheet title="New session">
      <Form label="New session" verb="Start" submit={submit}>
        <div role="radiogroup" aria-label="Where it works">
          {option(
            "cloud",
            "Cloud",
            cloud.available ? "In a sandbox on the server" : unavailable,
            !cloud.available,
          )}
          {option("local", "Local", "On your machine, which you attach with one command")}
        </div>
        {execution === "cloud" && (
          <RepositoryField
            value={recall("repository")}
            note="The session gets its own clone. Without a repository, it begins with an empty one."
          />
        )}
      </Form>
    </Sheet>
  );
}
