import { describe, expect, it } from "vitest";
import { refusalError } from "../../src/negotiation/refusal.ts";
import { DEDUPLICATION_EXTENSION } from "../../src/protocol/parameters.ts";
import { AGENT, at, BINDINGS, type Setting, weigh } from "./cards.ts";

const AUDIT = "https://ext.example/audit/v1";
const PDF = "application/pdf";
const JSON_TYPE = "application/json";

const subsets = <T>(items: readonly T[]) =>
  items.reduce<T[][]>((sets, item) => sets.flatMap((set) => [set, [...set, item]]), [[]]);

it("gives the intersection for every combination of binding, version, mode and extension", () => {
  const versions = ["1.0", "0.3"] as const;
  let combinations = 0;
  for (const offered of subsets(BINDINGS).slice(1))
    for (const spoken of subsets(BINDINGS).slice(1))
      for (const offeredVersions of subsets(versions).slice(1))
        for (const spokenVersions of subsets(versions).slice(1))
          for (const needed of [PDF, JSON_TYPE])
            for (const required of [true, false])
              for (const understood of [true, false]) {
                const { contract, refusal } = weigh(
                  {
                    supportedInterfaces: offered.flatMap((name) =>
                      offeredVersions.toReversed().map((version) => at(AGENT, name, version)),
                    ),
                    defaultInputModes: [JSON_TYPE],
                    capabilities: { extensions: [{ uri: AUDIT, required }] },
                  },
                  {
                    abilities: {
                      bindings: spoken.map((name) => ({ name, versions: spokenVersions })),
                      extensions: understood ? [AUDIT] : [],
                    },
                    needs: { inputModes: [needed] },
                  },
                );
                const binding = offered.find((name) => spoken.includes(name));
                const version = offeredVersions.find((one) => spokenVersions.includes(one));
                const code = [
                  !binding && "interface.binding",
                  !version && "interface.version",
                  required && !understood && "extension.unsupported",
                  needed === PDF && "mode.input",
                ].find(Boolean);
                expect(refusal?.code).toBe(code);
                if (contract)
                  expect([contract.interface, contract.extensions]).toEqual([
                    at(AGENT, binding, version),
                    understood ? [AUDIT] : [],
                  ]);
                combinations++;
              }
  expect(combinations).toBe(3528);
});

describe("an agent with REST, gRPC, streaming, push, PDF and JSON, and a client with REST, streaming and JSON", () => {
  const agent = {
    supportedInterfaces: [at("agent.example:443", "GRPC"), at(`${AGENT}/rest`, "HTTP+JSON")],
    capabilities: { streaming: true, pushNotifications: true },
    defaultInputModes: [PDF, JSON_TYPE],
    defaultOutputModes: [PDF, JSON_TYPE],
  };
  const abilities: Setting["abilities"] = {
    bindings: [{ name: "HTTP+JSON", versions: ["1.0"] }],
    features: ["streaming"],
    inputModes: [JSON_TYPE],
    outputModes: [JSON_TYPE],
  };

  it("agree on REST 1.0, streaming and JSON, with a reason for all that was left", () => {
    const { contract } = weigh(agent, { abilities });
    expect(contract).toMatchObject({
      interface: at(`${AGENT}/rest`, "HTTP+JSON"),
      features: { streaming: true, pushNotifications: false },
      inputModes: [JSON_TYPE],
      outputModes: [JSON_TYPE],
      alternatives: [],
    });
    expect(
      contract?.matrix.filter((row) => row.offered && !row.supported).map(({ reason }) => reason),
    ).toEqual([
      'The client does not speak "GRPC".',
      "The client does not handle it.",
      "The client does not handle it.",
      "The client does not implement pushNotifications.",
    ]);
  });

  it("refuse a job that needs PDF, or push", () => {
    const { refusal } = weigh(agent, { abilities, needs: { inputModes: [PDF] } });
    expect(refusal && refusalError(refusal)).toMatchObject({
      reason: "NEGOTIATION_FAILED",
      rule: "mode.input",
      message: "The job needs application/pdf as input, and the two sides share application/json.",
    });
    expect(weigh(agent, { abilities, needs: { features: ["pushNotifications"] } }).refusal?.code).toBe(
      "feature.missing",
    );
  });
});

it.each<[string, object, Setting]>([
  ["interface.none", { supportedInterfaces: [] }, {}],
  ["interface.address", { supportedInterfaces: [at("YOUR_URL_HERE")] }, {}],
  ["interface.address", { supportedInterfaces: [at("https://user:secret@agent.example")] }, {}],
  ["interface.version", { supportedInterfaces: [at(AGENT, "JSONRPC", "1.1")] }, {}],
  [
    "interface.version",
    { supportedInterfaces: [at(AGENT, "stdio"), at(AGENT, "GRPC", "0.3")] },
    { policy: { minVersion: "1.0" } },
  ],
  ["interface.binding", {}, { policy: { bindings: { forbid: ["json-rpc"] } } }],
  ["interface.binding", {}, { policy: { bindings: { allow: ["rest"] } } }],
  ["interface.tenant", {}, { policy: { tenant: "acme" } }],
  ["security.scheme", {}, { policy: { authSchemes: ["oauth2"] } }],
  ["card.signature", {}, { policy: { signature: { keySets: [`${AGENT}/jwks`] } } }],
  ["extension.missing", {}, { policy: { requiredExtensions: [AUDIT] } }],
  ["extension.missing", {}, { needs: { extensions: [AUDIT] } }],
  ["feature.missing", {}, { policy: { requiredFeatures: ["extendedAgentCard"] } }],
  ["skill.unknown", {}, { needs: { skill: "fly" } }],
  ["mode.output", {}, { needs: { outputModes: [PDF, "image/*"] } }],
  ["mode.output", {}, { abilities: { outputModes: [PDF] } }],
])("refuses with %s: %j under %j", (code, members, setting) => {
  const { refusal } = weigh(members, setting);
  expect(refusal).toMatchObject({ code, hint: expect.stringMatching(/\.$/) });
  expect(refusal?.matrix.some(({ chosen }) => chosen)).toBe(false);
});

describe("modes", () => {
  const skills = [{ id: "scan", inputModes: ["image/*"] }, { id: "chat" }];

  it("are any skill's, unless the job names one", () => {
    const fits = (skill: string | undefined, mode: string) =>
      !!weigh({ skills }, { needs: { skill, inputModes: [mode] } }).contract;
    expect(
      [undefined, "scan", "chat"].map((skill) => [fits(skill, "IMAGE/PNG"), fits(skill, "text/plain")]),
    ).toEqual([
      [true, true],
      [true, false],
      [false, true],
    ]);
  });

  it("narrow to the more exact side", () => {
    const modesOf = (offered: string[], inputModes: string[]) =>
      weigh({ defaultInputModes: offered }, { abilities: { inputModes } }).contract?.inputModes;
    expect(modesOf(["image/*"], ["image/png", PDF])).toEqual(["image/png"]);
    expect(modesOf(["image/png", PDF], ["image/*"])).toEqual(["image/png"]);
    expect(modesOf([], [PDF])).toEqual([PDF]);
  });

  it("for output need only one match", () => {
    expect(
      weigh({ defaultOutputModes: ["text"] }, { needs: { outputModes: [PDF, "text/plain"] } }).refusal,
    ).toBeUndefined();
  });
});

describe("fallbacks", () => {
  const supportedInterfaces = [at(AGENT, "JSONRPC", "0.3"), at(AGENT, "JSONRPC", "1.0.1"), at(AGENT, "GRPC")];
  const routesUnder = (fallbacks: object) => {
    const { contract } = weigh({ supportedInterfaces }, { policy: { fallbacks } });
    return contract?.alternatives.map(
      ({ interface: entry, dialect }) => `${entry.protocolBinding} ${entry.protocolVersion} as ${dialect}`,
    );
  };

  it("are the card's exact version, then other bindings, and an older version only by policy", () => {
    expect(routesUnder({})).toEqual(["JSONRPC 1.0.1 as 1.0", "GRPC 1.0 as 1.0"]);
    expect(routesUnder({ binding: false })).toEqual(["JSONRPC 1.0.1 as 1.0"]);
    expect(routesUnder({ binding: false, olderVersion: true })).toEqual([
      "JSONRPC 1.0.1 as 1.0",
      "JSONRPC 0.3 as 0.3",
    ]);
  });

  it("never cross to another tenant", () => {
    const members = {
      supportedInterfaces: [at(AGENT, "JSONRPC", "1.0", "a"), at(AGENT, "GRPC", "1.0", "b")],
    };
    expect(weigh(members).contract).toMatchObject({ interface: { tenant: "a" }, alternatives: [] });
    expect(weigh(members, { policy: { tenant: "b" } }).contract?.interface.tenant).toBe("b");
  });

  it("include polling only where policy and the latency budget allow", () => {
    const follow = (fallbacks: object, latencyBudgetMs?: number) =>
      weigh({ capabilities: {} }, { policy: { fallbacks }, needs: { updates: true, latencyBudgetMs } });
    expect(follow({}).contract?.polling).toEqual({ intervalMs: 500 });
    expect(follow({ pollInterval: "50ms" }, 100).contract?.polling).toEqual({ intervalMs: 50 });
    for (const { refusal } of [
      follow({ polling: false }),
      follow({}, 100),
      follow({ latencyBudget: "100ms" }),
    ]) {
      expect(refusal?.code).toBe("feature.missing");
    }
    expect(weigh({}, { needs: { features: ["streaming"] } }).contract).not.toHaveProperty("polling");
  });
});

it("sends what policy requires, and leaves a gateway's other extensions to its callers", () => {
  const extensions = [{ uri: AUDIT }, { uri: "urn:pay", required: true }, { uri: DEDUPLICATION_EXTENSION }];
  const { contract } = weigh(
    { capabilities: { extensions } },
    {
      abilities: { extensions: "forwarded" },
      policy: { requiredExtensions: [AUDIT], maxContentSize: "1KiB" },
    },
  );
  expect(contract).toMatchObject({
    extensions: [AUDIT],
    deduplicates: true,
    resumes: false,
    maxContentBytes: 1024,
  });
});

it("negotiates a custom binding by its URI and URL schemes", () => {
  const name = "https://bindings.example/mqtt";
  const abilities: Setting["abilities"] = {
    bindings: [{ name, versions: ["1.0"], schemes: ["mqtts", "mqtt"] }],
  };
  const over = (url: string) => weigh({ supportedInterfaces: [at(url, name)] }, { abilities });
  expect(over("mqtts://broker.example/topic").contract).toMatchObject({
    url: "mqtts://broker.example/topic",
    encrypted: true,
  });
  expect(over("mqtt://broker.example").refusal?.code).toBe("interface.tls");
  expect(over(AGENT).refusal?.code).toBe("interface.address");
});
