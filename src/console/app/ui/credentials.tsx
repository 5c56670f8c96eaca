import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { GivenCredentials } from "../../requests.ts";
import { useSession } from "../session.ts";
import { Icon } from "./icon.tsx";

interface Method {
  /** Each field's label, and how it is typed in. */
  readonly fields: Readonly<Record<string, "password" | "text" | "lines">>;
  read(first: string, second: string): GivenCredentials | undefined;
}

const METHODS = {
  "Bearer token": {
    fields: { Token: "password" },
    read: (token) => ({ bearer: token.trim().replace(/^bearer\s+/i, "") }),
  },
  "API key": { fields: { Key: "password" }, read: (apiKey) => ({ apiKey }) },
  "User name and password": {
    fields: { "User name": "text", Password: "password" },
    read: (username, password) => ({ basic: { username, password } }),
  },
  "Client certificate": {
    fields: { "Certificate (PEM)": "lines", "Private key (PEM)": "lines" },
    read: (cert, key) => ({ tls: { cert, key } }),
  },
  None: { fields: {}, read: () => undefined },
} satisfies Record<string, Method>;

/** A button, and the dialog in which a person gives what any caller of the agent would need. */
export function CredentialsButton(): VNode {
  const { about, setCredentials } = useSession();
  const dialog = useRef<HTMLDialogElement>(null);
  const [chosen, choose] = useState<keyof typeof METHODS>("Bearer token");
  const method: Method = METHODS[chosen];
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        <Icon name="key" />
        {about.credentials ? "Credentials set" : "Credentials"}
      </button>
      <dialog ref={dialog} class="panel" aria-label="Credentials">
        <form
          class="padded stack"
          onSubmit={(event) => {
            event.preventDefault();
            const [first = "", second = ""] = new FormData(event.currentTarget).getAll("value").map(String);
            setCredentials(method.read(first, second));
            dialog.current?.close();
          }}
        >
          <h2>Credentials</h2>
          <p class="muted">
            The console calls the agent as any caller would. What you give stays in this tab's memory.
          </p>
          <label class="field">
            Method
            <select value={chosen} onChange={(event) => choose(event.currentTarget.value as typeof chosen)}>
              {Object.keys(METHODS).map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
          {Object.entries(method.fields).map(([label, type]) => (
            // biome-ignore lint/a11y/noLabelWithoutControl: both branches are controls
            <label key={label} class="field">
              {label}
              {type === "lines" ? (
                <textarea name="value" rows={4} class="mono" spellcheck={false} required />
              ) : (
                <input name="value" type={type as "text"} autocomplete="off" required />
              )}
            </label>
          ))}
          <div class="row end">
            <button type="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button type="submit" class="primary">
              Use these
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
