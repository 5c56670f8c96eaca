import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { folderWith, runParley } from "../support/cli.ts";
import { ELF, PDF } from "../support/files.ts";
import { PEER_CARD } from "../support/peer-basics.ts";
import { jsonRpcAt } from "../support/scripted-agent.ts";
import { PEERS, usePeer } from "./support.ts";

const CARD = {
  ...PEER_CARD,
  defaultInputModes: ["text/plain"],
  supportedInterfaces: [
    jsonRpcAt("https://agent.example/old", "0.3"),
    jsonRpcAt("https://agent.example/new"),
  ],
};

describe.concurrent.each(PEERS)("against the %s agent", (kind) => {
  const peer = usePeer(kind);

  it("card get shows what it offers, and --validate finds no error", async () => {
    expect(await peer.run(["card", "get", "--validate"])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /^Name: .+[\s\S]*Signature: none\n\nInterfaces:\n {2}JSONRPC +1\.0 [\s\S]*Skills:\n {2}echo /,
      ),
    });
  });

  it("negotiate takes the first --transport that is allowed", async () => {
    const cwd = folderWith({ "policy.yaml": "minVersion: 1.0\r\nbindings:\r\n  forbid: grpc\r\n" });
    const flags = ["--policy", "policy.yaml", "--transport", "grpc", "--transport", "rest"];
    expect((await peer.json(["negotiate", ...flags], { cwd })).interface).toMatchObject({
      protocolBinding: "HTTP+JSON",
      protocolVersion: "1.0",
    });
  });
});

describe.concurrent("with a card file", () => {
  it("negotiate shows the matrix and the contract", async () => {
    const { stdout } = await runParley(["negotiate", "card.json"], {
      cwd: folderWith({ "card.json": JSON.stringify(CARD) }),
    });
    expect(stdout).toMatch(/CANDIDATE +OFFERED +SUPPORTED +ALLOWED +CHOSEN +REASON/);
    expect(stdout).toContain("Contract: JSONRPC 1.0 at https://agent.example/new\n");
  });

  it("negotiate gives a refusal with its fix and its matrix", async () => {
    const cwd = folderWith({ "card.json": JSON.stringify(CARD) });
    const { code, stdout } = await runParley(
      ["negotiate", "card.json", "--input", "application/pdf", "-o", "json"],
      { cwd },
    );
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      error: { code: "PARLEY_ERR_NEGOTIATION_FAILED", rule: "mode.input", hint: expect.any(String) },
      matrix: expect.arrayContaining([
        expect.objectContaining({ subject: "application/pdf", offered: false }),
      ]),
    });
  });

  it("card lint names a fault and fails", async () => {
    const cwd = folderWith({ "card.json": JSON.stringify({ ...CARD, supportedInterfaces: [] }) });
    expect(await runParley(["card", "lint", "card.json"], { cwd })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^error +supportedInterfaces /m),
    });
  });

  it("card sign makes what card verify accepts, until it is changed", async () => {
    const { privateKey, publicKey } = generateKeyPairSync("ed25519");
    const cwd = folderWith({
      "card.json": JSON.stringify(CARD),
      "private.pem": privateKey.export({ type: "pkcs8", format: "pem" }),
      "public.pem": publicKey.export({ type: "spki", format: "pem" }),
    });
    const { stdout: signed } = await runParley(
      ["card", "sign", "card.json", "--key", "private.pem", "--kid", "k1"],
      { cwd },
    );
    writeFileSync(join(cwd, "signed.json"), signed);
    writeFileSync(join(cwd, "forged.json"), signed.replace("agent.example", "forger.example"));
    const verify = (file: string) => runParley(["card", "verify", file, "--key", "public.pem"], { cwd });
    expect(await verify("signed.json")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("verified\nKey: k1"),
    });
    expect(await verify("forged.json")).toMatchObject({ code: 1, stdout: "" });
  });
});

describe.concurrent("part check", () => {
  const files = { "good.pdf": PDF, "bad.pdf": ELF, "card.json": JSON.stringify(CARD) };

  it("shows each stage for each file", async () => {
    const { code, stdout } = await runParley(["part", "check", "bad.pdf", "good.pdf"], {
      cwd: folderWith(files),
    });
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^Part: bad\.pdf[\s\S]*detect +refused +part\.executable[\s\S]*Part: good\.pdf[\s\S]*Verdict: accepted\n$/,
    );
  });

  it.each([
    [["good.pdf", "--media-type", "image/png"], "part.media_type_mismatch"],
    [["good.pdf", "-a", "card.json"], "part.input_mode"],
    [["good.pdf", "--config", "small.yaml"], "part.size"],
  ])("%j is refused by %s", async (args, rule) => {
    const cwd = folderWith({
      ...files,
      "small.yaml": "agents: { a: { url: a, parts: { limits: { requestSize: 20 } } } }",
    });
    const { stdout } = await runParley(["part", "check", ...args, "-o", "json"], { cwd });
    expect(JSON.parse(stdout)).toMatchObject({ accepted: false, error: { rule } });
  });
});
