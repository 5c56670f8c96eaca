// What the browser may ask. None of it can name an address: an agent is named as the server knows it.
import { z } from "zod";
import { credentialsSchema } from "../negotiation/credentials/settings.ts";
import type { Loss } from "../negotiation/downgrade.ts";
import type { TaskState } from "../protocol/model.ts";
import type { AuditRecord } from "../store/store.ts";

const text = z.string().optional();

/** OAuth2 and `origins` are left out, since they say where to connect. */
const credentials = credentialsSchema.pick({ bearer: true, apiKey: true, basic: true, tls: true });

const about = z.strictObject({ agent: z.string(), credentials: credentials.optional() });
const over = about.extend({ binding: text, version: z.enum(["0.3", "1.0"]).optional() });
const search = about.extend({ taskId: text, caller: text, tenant: text, cursor: text });

const draftPart = z.union([
  z.strictObject({ text: z.string() }),
  z.strictObject({ json: z.string() }),
  z.strictObject({ base64: z.string(), filename: z.string(), mediaType: text }),
]);

export const REQUESTS = {
  overview: z.strictObject({}),
  status: about,
  approve: about.extend({ losses: z.custom<readonly Loss[]>() }),
  send: over.extend({ parts: z.array(draftPart), metadata: text, taskId: text, contextId: text }),
  cancel: over.extend({ taskId: z.string() }),
  download: about.extend({ url: z.string(), mediaType: text, filename: text, ticket: z.string() }),
  tasks: search.extend({ contextId: text, state: z.string().pipe(z.custom<TaskState>()).optional() }),
  timeline: about.extend({ taskId: z.string(), caller: text, tenant: text }),
  audit: search.extend({
    rule: text,
    sha256: text,
    outcome: z.string().pipe(z.custom<AuditRecord["outcome"]>()).optional(),
  }),
  traffic: about,
  check: about.extend({ readOnly: z.boolean() }),
};

export type Requests = { [Name in keyof typeof REQUESTS]: z.output<(typeof REQUESTS)[Name]> };
export type DraftPart = z.output<typeof draftPart>;
export type GivenCredentials = z.output<typeof credentials>;
