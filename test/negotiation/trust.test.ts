import { describe, expect, it } from "vitest";
import { AddressGuard } from "../../src/egress/guard.ts";
import { AGENT, at, requiring, type Setting, weigh } from "./cards.ts";

/** The URL that would be dialled, or the refusal's code. */
function reach(typed: string | undefined, address: string, setting: Setting = {}, members = {}) {
  const binding = address.includes("//") || address.startsWith("/") ? "JSONRPC" : "GRPC";
  const { contract, refusal } = weigh(
    { supportedInterfaces: [at(address, binding)], ...members },
    { typed, ...setting },
  );
  if (contract) new AddressGuard(contract.allow).checkUrl(contract.url);
  return contract?.url ?? refusal?.code;
}

it.each([
  // The host that was typed, on any port.
  ["http://localhost:8080", "http://127.0.0.1:8081/a", "http://127.0.0.1:8081/a"],
  ["http://127.0.0.1:8080", "localhost:50051", "http://localhost:50051/"],
  ["http://agent:8080", "agent:50051", "http://agent:50051/"],
  ["https://10.0.0.5", "10.0.0.5:50051", "https://10.0.0.5:50051/"],
  [AGENT, "/rpc", `${AGENT}/rpc`],
  [AGENT, "http://agent.example/rpc", "interface.tls"],
  // Anywhere else.
  [AGENT, "https://other.example/rpc", "https://other.example/rpc"],
  ["http://localhost:8080", "other.example:50051", "https://other.example:50051/"],
  ["http://localhost:8080", "http://other.example", "interface.tls"],
  ["http://localhost:8080", "https://10.0.0.1", "interface.origin"],
  [AGENT, "https://0xa9fea9fe/", "interface.origin"],
  [AGENT, "https://db.internal/", "interface.origin"],
  // An agent that knows itself only as localhost.
  ["http://10.0.0.5:8080", "http://0.0.0.0:8080/a", "http://10.0.0.5:8080/a"],
  ["http://10.0.0.5:9000", "http://localhost:8080/a?b", "http://10.0.0.5:9000/a?b"],
  ["http://localhost:9000", "http://[::]:8080/", "http://localhost:9000/"],
  [AGENT, "http://127.0.0.1:10000/", `${AGENT}/`],
  [AGENT, "localhost:50051", `${AGENT}:50051/`],
  ["http://10.0.0.5:8080", "https://localhost:8443/", "https://10.0.0.5:8443/"],
  // A file.
  [undefined, "http://localhost:10105/", "http://localhost:10105/"],
  [undefined, "http://0.0.0.0:8080/", "http://localhost:8080/"],
  [undefined, "http://agent.example/", "interface.tls"],
  [undefined, "https://169.254.169.254/", "interface.origin"],
])("a card from %s that names %s gives %s", (typed, address, expected) => {
  expect(reach(typed, address)).toBe(expected);
});

it("gives the address that was meant, in the binding's own form", () => {
  const supportedInterfaces = [at("http://localhost:8080"), at("0.0.0.0:50051", "GRPC")];
  expect(weigh({ supportedInterfaces }, { typed: "http://agent:8080" }).contract).toMatchObject({
    interface: { url: "http://agent:8080/" },
    alternatives: [{ interface: { url: "agent:50051" } }],
  });
});

it("holds an agent to the policy's origins, and trusts those as typed", () => {
  const policy = { origins: ["http://10.0.0.9:81"] };
  expect(reach(AGENT, "http://10.0.0.9:81/a", { policy })).toBe("http://10.0.0.9:81/a");
  expect(reach(AGENT, `${AGENT}/a`, { policy })).toBe("interface.origin");
  expect(reach(AGENT, "http://10.0.0.9:81/a", { policy: { ...policy, requireTls: true } })).toBe(
    "interface.tls",
  );
});

describe("credentials", () => {
  const holding = (credentials = {}) => ({ abilities: { credentials: { bearer: true, ...credentials } } });

  it.each([
    ["http://localhost:8080", "http://127.0.0.1:8080/", true],
    ["http://localhost:8080", "localhost:50051", true],
    ["http://agent.example", `${AGENT}/`, true],
    ["http://localhost:8080", "http://localhost:8081/", false],
    [AGENT, "https://other.example/", false],
    [AGENT, "https://sub.agent.example/", false],
    [AGENT, "other.example:443", false],
  ])("given for %s go to %s: %s", (typed, address, expected) => {
    expect(reach(typed, address, holding(), requiring("bearer")) !== "credentials.origin").toBe(expected);
  });

  it("go to a further origin that the user names", () => {
    const origins = ["https://other.example"];
    expect(reach(AGENT, "https://other.example/", holding({ origins }), requiring("bearer"))).toBe(
      "https://other.example/",
    );
  });

  it.each([{ bearer: true }, { forwarded: true }])(
    "%j are withheld from another origin that needs none",
    (credentials) => {
      const members = { ...requiring("", "bearer"), supportedInterfaces: [at("https://other.example")] };
      const { security } = weigh(members, { abilities: { credentials } }).contract ?? {};
      expect(security).toEqual({ required: false, sendsCredentials: false, schemes: [], forwarded: [] });
    },
  );
});
