// What stands in for content that is absent, on its way, or has failed.
import type { ComponentChildren, VNode } from "preact";
import type { Problem } from "../../answers.ts";
import type { Loaded } from "../hooks.ts";
import { Icon, type IconName } from "./icon.tsx";

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      <div class="muted">{children}</div>
    </div>
  );
}

export function Busy({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="busy muted" role="status">
      {children}
    </p>
  );
}

export function ProblemNote({
  problem,
  children,
}: {
  problem: Problem;
  children?: ComponentChildren;
}): VNode {
  const { message, hint, rule, reason } = problem;
  return (
    <div class="note bad" role="alert">
      <div>
        <strong>{message}</strong>
        {hint && <p>{hint}</p>}
        {(rule ?? reason) && <code>{rule ?? reason}</code>}
      </div>
      {children}
    </div>
  );
}

interface AwaitProps<Value> {
  readonly loaded: Loaded<Value>;
  children(value: Value): ComponentChildren;
}

export function Await<Value>({ loaded, children }: AwaitProps<Value>): VNode {
  const { value, problem, reload } = loaded;
  if (value !== undefined) return <>{children(value)}</>;
  if (!problem) return <Busy>Loading…</Busy>;
  return (
    <ProblemNote problem={problem}>
      <button type="button" onClick={reload}>
        Try again
      </button>
    </ProblemNote>
  );
}
