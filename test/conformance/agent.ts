// The agent that the A2A conformance kit expects, on the public library. See docs/conformance.md.
import { parseArgs } from "node:util";
import {
  type Agent,
  type AgentOutput,
  completed,
  inputRequired,
  reply,
  serve,
  startGateway,
  working,
} from "parley-a2a";

const FILE = { filename: "output.txt", mediaType: "text/plain" };

/** The kit chooses an outcome by the start of the message's id. The first match counts. */
const OUTCOMES: [prefix: string, outcome: AgentOutput][] = [
  ["tck-input-required", inputRequired("More, please.")],
  ["tck-artifact-text", "Generated text content"],
  ["tck-artifact-file-url", { url: "https://example.com/output.txt", ...FILE }],
  ["tck-artifact-file", { raw: Buffer.from("A file."), ...FILE }],
  ["tck-artifact-data", { data: { key: "value", count: 42 } }],
  ["tck-stream", "A chunk."],
];

const agent: Agent = function* ({ message: { messageId } }) {
  if (messageId.startsWith("tck-message-response")) return reply("Direct message response");
  yield working();
  return OUTCOMES.find(([prefix]) => messageId.startsWith(prefix))?.[1] ?? completed("Done.");
};

const { values } = parseArgs({
  options: { gateway: { type: "boolean" }, store: { type: "string", default: "memory" } },
});

// The kit asks for the extended card without credentials, so every caller counts as signed in.
const auth = {
  custom: {
    scheme: { httpAuthSecurityScheme: { scheme: "Bearer" } },
    authenticate: () => ({ principal: "kit" }),
  },
};
// The kit's webhook receiver is plain HTTP on this machine, which the default would refuse.
const webhooks = { allow: { hosts: ["localhost"], schemes: ["http"] } };
const facingTheKit = { port: 9999, store: values.store };

const modes = ["text/plain", "application/json"];
const { url } = await serve({
  card: {
    name: "Conformance",
    description: "Behaves as the A2A conformance kit asks.",
    // The kit sends the last type as an unsupported one, and then expects success.
    defaultInputModes: [...modes, "application/x-unsupported-tck-type"],
    defaultOutputModes: modes,
  },
  extendedCard: { description: "Says a little more to callers who have signed in." },
  agent,
  auth,
  ...(values.gateway ? { port: 0, store: "memory" } : { ...facingTheKit, webhooks }),
});

if (values.gateway) {
  const conformance = { url, path: "/", credentials: { bearer: "gateway" }, webhooks };
  await startGateway({ ...facingTheKit, auth, agents: { conformance } });
}
