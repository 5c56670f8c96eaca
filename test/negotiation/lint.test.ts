import { expect, it } from "vitest";
import { lintCard } from "../../src/negotiation/card/lint.ts";
import { readCard } from "../../src/negotiation/card/read.ts";
import { AGENT, at, cardWith, SCHEMES } from "./cards.ts";

const skill = { id: "a", name: "A", description: "A", tags: ["a"] };
const lint = (members: object) =>
  lintCard({ ...readCard(cardWith(members)), url: AGENT }).map(
    ({ severity, rule, field }) => `${severity} ${rule} ${field}`,
  );

it("finds nothing in a clean card", () => {
  expect(lint({})).toEqual([]);
});

it.each([
  [{ supportedInterfaces: [] }, "error card.address supportedInterfaces"],
  [{ supportedInterfaces: [at("http://0.0.0.0:80")] }, "error card.address supportedInterfaces[0].url"],
  [{ supportedInterfaces: [at("http://localhost")] }, "error card.address supportedInterfaces[0].url"],
  [{ supportedInterfaces: [at("https://{host}/a2a")] }, "error card.address supportedInterfaces[0].url"],
  [{ supportedInterfaces: [at("http://agent.example")] }, "warning card.tls supportedInterfaces[0].url"],
  [
    { supportedInterfaces: [at(AGENT, "stdio")] },
    "error card.binding supportedInterfaces[0].protocolBinding",
  ],
  [{ supportedInterfaces: [at(AGENT, "REST")] }, "error card.binding supportedInterfaces[0]"],
  [
    { supportedInterfaces: [at(AGENT, "GRPC", "1.0.1")] },
    "warning card.version supportedInterfaces[0].protocolVersion",
  ],
  [{ supportedInterfaces: undefined, url: AGENT }, "warning card.shape supportedInterfaces"],
  [{ defaultInputModes: ["text"] }, "warning card.media_type defaultInputModes[0]"],
  [{ defaultOutputModes: undefined }, "warning card.missing defaultOutputModes"],
  [{ skills: [skill, skill] }, "error card.duplicate skills[1].id"],
  [{ security: [{ ghost: [] }] }, "error card.security securityRequirements[0]"],
  [{ securitySchemes: { key: SCHEMES.key } }, "warning card.security securityRequirements"],
  [
    { securitySchemes: { key: SCHEMES.query }, security: ["key"] },
    "warning card.security securitySchemes.key",
  ],
  [{ capabilities: { extendedAgentCard: true } }, "warning card.security capabilities.extendedAgentCard"],
])("in %j finds %s, once", (members, finding) => {
  expect(lint(members)).toEqual([finding]);
});
