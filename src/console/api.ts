import { withoutQuery } from "../protocol/display.ts";
import { A2AError } from "../protocol/errors.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { approve, statusOf } from "./agents.ts";
import type { Answers } from "./answers.ts";
import { cancel, download, send } from "./playground.ts";
import { searchAudit, searchTasks, timeline } from "./records.ts";
import type { Reply } from "./reply.ts";
import type { Requests } from "./requests.ts";
import type { Secrets } from "./secrets.ts";
import { credentialsFor, needsGateway, type Subject } from "./subject.ts";
import type { TrafficRecorder } from "./traffic.ts";

export interface Scope {
  /** Asked at each request, since a reload may change them. */
  subjects(): readonly Subject[];
  /** Only a gateway has it. */
  readonly traffic?: TrafficRecorder;
}

export type Api = {
  readonly [Name in keyof Requests]: (
    request: Requests[Name],
    reply: Reply<Answers[Name]>,
  ) => MaybePromise<void>;
};

export function createApi({ subjects, traffic }: Scope, secrets: Secrets): Api {
  const named = ({ agent }: { agent: string }): Subject => {
    const subject = subjects().find(({ name }) => name === agent);
    if (subject) return subject;
    throw new A2AError("INVALID_PARAMS", "There is no such agent here.", { hint: "Reload this page." });
  };
  return {
    overview(_, reply): void {
      const agents = subjects().map(({ name, url }) => ({ name, url: withoutQuery(url) }));
      reply.send({ isGateway: traffic !== undefined, agents });
    },
    status: async (request, reply) => reply.send(await statusOf(named(request), request)),
    approve: async (request, reply) => reply.send(await approve(named(request), request)),
    send: (request, reply) => send(named(request), request, reply, secrets),
    cancel: async (request, reply) => reply.send(await cancel(named(request), request, reply.signal)),
    download: (request, reply) => download(named(request), request, reply, secrets),
    tasks: async (request, reply) => reply.send(await searchTasks(named(request), request, reply.signal)),
    timeline: (request, reply) => timeline(named(request), request, reply),
    audit: async (request, reply) => reply.send(await searchAudit(named(request), request)),
    traffic(request, reply): void {
      if (!traffic) throw needsGateway();
      reply.send(traffic.trafficOf(named(request).name));
    },
    async check(request, reply): Promise<void> {
      const subject = named(request);
      const { checkAgent } = await import("../check/check.ts");
      const report = await checkAgent(subject.url, {
        policy: subject.reach.policy,
        extensions: subject.reach.extensions,
        credentials: credentialsFor(subject, request.credentials),
        readOnly: request.readOnly,
        signal: reply.signal,
        onProgress: (progress) => reply.send({ progress }),
      });
      reply.send({ report });
    },
  };
}
