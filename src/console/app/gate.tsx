import type { VNode } from "preact";
import { useAnswer } from "./hooks.ts";
import { Shell } from "./shell.tsx";
import { currentToken, keepToken } from "./token.ts";
import { Await } from "./ui/states.tsx";

function TokenForm({ onGiven }: { onGiven(): void }): VNode {
  return (
    <form
      class="panel padded stack"
      onSubmit={(event) => {
        event.preventDefault();
        keepToken(String(new FormData(event.currentTarget).get("token")));
        onGiven();
      }}
    >
      <img src="icon.svg" alt="" width="36" height="36" />
      <h1>Open the console</h1>
      <p class="muted">
        Parley printed an address with a token when it started. Open that, or paste it here.
      </p>
      <label class="field">
        Token
        <input name="token" type="password" autocomplete="off" required />
      </label>
      {currentToken() && (
        <p role="alert" class="bad text">
          That token is not this console's. Each start makes a new one.
        </p>
      )}
      <button type="submit" class="primary">
        Continue
      </button>
    </form>
  );
}

/** Shows the console once the server has taken the token. */
export function Gate(): VNode {
  const overview = useAnswer("overview", {});
  if (overview.value) return <Shell overview={overview.value} />;
  return (
    <main class="gate">
      {overview.problem?.rule === "console.token" ? (
        <TokenForm onGiven={overview.reload} />
      ) : (
        <Await loaded={overview}>{() => null}</Await>
      )}
    </main>
  );
}
