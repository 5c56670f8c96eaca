// An agent keys its memory by context id and may see every caller as one. So a caller may pass on only the
// context ids that were issued to it; any other id reaches the agent as an alias private to that caller.
import type { Owner } from "../protocol/caller.ts";
import type { Message, StreamResponse } from "../protocol/model.ts";
import type { Core } from "./core.ts";
import { newId, ownersId } from "./ids.ts";

/** With no authentication and no tenant there is only one owner, and nobody to keep apart. */
export function isolatesContexts(core: Core, owner: Owner): boolean {
  return core.settings.authenticates || owner.tenant !== "";
}

export async function contextForAgent(core: Core, owner: Owner, contextId: string): Promise<string> {
  const isOwn = !isolatesContexts(core, owner) || (await core.store.wasIssuedContext(owner, contextId));
  return isOwn ? contextId : ownersId(owner, contextId);
}

/** The agent's own id for a context stands, unless it is the alias that the agent was given. */
export function contextForCaller(
  agentContextId: string | undefined,
  forAgent: Message,
  received: Message,
): string {
  const isAsGiven = !agentContextId || agentContextId === forAgent.contextId;
  return (isAsGiven ? received.contextId : undefined) ?? (agentContextId || newId());
}

export function messageInContext(message: Message, contextId: string): Message {
  return message.contextId === contextId ? message : { ...message, contextId };
}

/** An update or a history message, under the caller's name for its context. */
export function eventInContext(event: StreamResponse, contextId: string): StreamResponse {
  if (event.message) return { message: messageInContext(event.message, contextId) };
  if (event.artifactUpdate && event.artifactUpdate.contextId !== contextId) {
    return { artifactUpdate: { ...event.artifactUpdate, contextId } };
  }
  if (event.statusUpdate && event.statusUpdate.contextId !== contextId) {
    const { status } = event.statusUpdate;
    const message = status.message && messageInContext(status.message, contextId);
    return {
      statusUpdate: { ...event.statusUpdate, contextId, status: message ? { ...status, message } : status },
    };
  }
  return event;
}
