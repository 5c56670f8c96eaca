import { expect, it } from "vitest";
import { RESUMPTION_EXTENSION } from "../../src/protocol/parameters.ts";
import { AGENT, at, cardWith, negotiatorFor, site, WELL_KNOWN, weigh } from "./cards.ts";

it.each([
  ["0.3", "JSONRPC"],
  ["1.0", "GRPC"],
])("of three bindings at %s, the last being JSON-RPC, chooses %s", (version, expected) => {
  const supportedInterfaces = ["GRPC", "HTTP+JSON", "JSONRPC"].map((binding) => at(AGENT, binding, version));
  expect(weigh({ supportedInterfaces }).contract?.interface.protocolBinding).toBe(expected);
});

it.each([
  [{ server: "uvicorn" }, "/rest", "base64"],
  [{ "x-powered-by": "Express" }, "/rest", "raw"],
  [{ server: "uvicorn", "x-powered-by": "Express" }, "/rest", undefined],
  [{ server: "nginx" }, "/rest", undefined],
  [{ server: "uvicorn" }, AGENT, undefined],
])("a card served with %j says that files at %s are %s", async (headers, address, expected) => {
  const card = cardWith({ supportedInterfaces: [at(address, "HTTP+JSON", "0.3")] });
  const { url } = await site({
    [WELL_KNOWN]: (response) => void response.writeHead(200, headers).end(JSON.stringify(card)),
  });
  const { fileBytes, matrix } = await negotiatorFor(url).contract();
  expect(fileBytes).toBe(expected);
  expect(matrix.find(({ axis }) => axis === "interface")?.reason).toContain(expected ?? "need the setting");
});

it("knows a Parley agent by its extension, which it uses without requesting", () => {
  const { contract } = weigh({
    supportedInterfaces: [at(AGENT, "GRPC", "0.3")],
    capabilities: { extensions: [{ uri: RESUMPTION_EXTENSION }] },
  });
  expect(contract).toMatchObject({ fileBytes: "raw", resumes: true, extensions: [] });
  expect(contract?.matrix.find(({ axis }) => axis === "extension")).toMatchObject({
    supported: true,
    chosen: true,
  });
});
