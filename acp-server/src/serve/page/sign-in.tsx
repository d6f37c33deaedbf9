import type { ComponentChildren, VNode } from "preact";
import { makeVisible } from "@stemcode/core/base/visible-text";
import { type Account, hasStatus, openAccount } from "./account.ts";
import { Form, Problem } from "./forms.tsx";
import { linkTo } from "./route.ts";
import { focusOnMount, Icon } from "@stemcode/core/chat-view/parts";

export function Sheet({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <main class="sheet-page stack">
      <Icon name="logo" />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

export function SignIn({ problem, enter }: { problem?: string; enter: (account: Account) => void }): VNode {
  const submit = (field: (name: string) => string): Promise<void> =>
    openAccount(field("token")).then(enter, (error: unknown) => {
      throw hasStatus(error, 401)
        ? new Error("This server does not know that token. Ask for a new one.")
        : error;
    });
  return (
    <Sheet title="Sign in to StemCode">
      <Form label="Sign in" verb="Sign in" problem={problem} submit={submit}>
        <label class="form-field">
          Token
          <input
            ref={focusOnMount}
            class="field"
            name="token"
            type="password"
            autocomplete="current-password"
            required
          />
        </label>
        <p class="note">
          The server's operator makes one with <code>stemcode serve token</code>. This browser keeps it until
          you sign out.
        </p>
      </Form>
    </Sheet>
  );
}

export function ChooseWorkspace(props: { ids: string[]; refused?: string; signOut: () => void }): VNode {
  const { ids, refused, signOut } = props;
  return (
    <Sheet title="Choose a workspace">
      <Problem text={refused && `Your token is not for the workspace ${makeVisible(refused)}.`} />
      <nav class="choices" aria-label="Workspaces">
        {ids.map((id, index) => (
          <a
            key={id}
            ref={index === 0 ? focusOnMount : undefined}
            class="item"
            href={linkTo({ workspace: id })}
          >
            {makeVisible(id)}
          </a>
        ))}
      </nav>
      <div class="actions">
        <button type="button" class="button" onClick={signOut}>
          Sign out
        </button>
      </div>
    </Sheet>
  );
}

export function Unreachable({ problem, retry }: { problem: string; retry: () => void }): VNode {
  return (
    <Sheet title="The server does not answer">
      <Problem text={problem} />
      <div class="actions">
        <button ref={focusOnMount} type="button" class="button primary" onClick={retry}>
          Try again
        </button>
      </div>
    </Sheet>
  );
}
