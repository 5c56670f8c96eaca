import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { nameForAddress, readGatewayConfig } from "../../src/gateway/config.ts";
import { configFile } from "../../src/gateway/settings.ts";
import { jsonSchemaOf } from "../../src/protocol/settings/interpret.ts";
import { folderWith, runParley } from "../support/cli.ts";

const published = JSON.parse(readFileSync("schema/parley.schema.json", "utf8"));
const fitsPublishedSchema = new Ajv({ strict: false, validateFormats: false }).compile(published);

describe("the published JSON Schema", () => {
  it("is current; if not, run `npm run generate`", () => expect(published).toEqual(jsonSchemaOf(configFile)));

  it("refuses a misspelled setting", () => {
    expect(fitsPublishedSchema({ agents: { a: { url: "a", policy: { minVersion: "1.0" } } } })).toBe(true);
    expect(fitsPublishedSchema({ agents: { a: { url: "a", polcy: {} } } })).toBe(false);
  });
});

describe("parley init", () => {
  it("writes a starter that is valid as it is, and with every example switched on", async () => {
    const cwd = folderWith();
    expect(await runParley(["init", "https://agent.example.com/a"], { cwd })).toMatchObject({ code: 0 });
    const text = readFileSync(join(cwd, "parley.yaml"), "utf8");
    expect(fitsPublishedSchema(parse(text))).toBe(true);
    expect(JSON.parse(readFileSync(join(cwd, /\$schema=(.+)/.exec(text)?.[1] ?? ""), "utf8"))).toEqual(
      published,
    );

    const switchedOn = text.replace(/^( *)# (?!yaml-)/gm, "$1").replace(/\$\{\w+\}/g, "a".repeat(64));
    const config = await readGatewayConfig(join(folderWith({ "all.yaml": switchedOn }), "all.yaml"));
    expect(config).toMatchObject({
      retention: 30 * 86_400_000,
      store: expect.stringMatching(/^postgres:/),
      agents: { "agent-example-com": { url: "https://agent.example.com/a", parts: { urls: "deny" } } },
    });
  });

  it("overwrites nothing", async () => {
    const cwd = folderWith({ "parley.yaml": "mine" });
    expect(await runParley(["init"], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("exists"),
    });
    expect(readFileSync(join(cwd, "parley.yaml"), "utf8")).toBe("mine");
  });
});

describe("readGatewayConfig", () => {
  it("finds stores, blobs and card files from the configuration, not the working directory", async () => {
    const folder = folderWith({
      "etc/parley.yaml":
        "store: ../tasks.db\nblobs: files\nagents:\n  a: { url: ./card.json, store: Memory }\n  b: { url: 'localhost:1' }",
    });
    expect(await readGatewayConfig(join(folder, "etc/parley.yaml"))).toMatchObject({
      store: join(folder, "tasks.db"),
      blobs: join(folder, "etc/files"),
      agents: { a: { url: join(folder, "etc/card.json"), store: "memory" }, b: { url: "localhost:1" } },
    });
  });

  it.each([
    [
      "agents:\n  a:\n    url: a\n    parts:\n      url: deny",
      ':5: agents.a.parts.url is not a setting. Did you mean "urls"?',
    ],
    [
      "agents:\n  a:\n    url: a\n    policy: { minVersion: 1.1 }",
      ":4: agents.a.policy.minVersion has an unknown value.",
    ],
    ["agents:\n  my agent: { url: a }", ':2: agents["my agent"] must be up to 63 letters'],
    ["agents:\n  a:\n    url: ftp://a", ":3: agents.a.url must be"],
    ["retention: 30", ":1: retention must be a duration with a unit"],
    ["port: 80800", ":1: port must be at most 65535."],
  ])("locates the mistake in %j", async (text, message) => {
    await expect(readGatewayConfig(join(folderWith({ "p.yaml": text }), "p.yaml"))).rejects.toThrow(
      `p.yaml${message}`,
    );
  });
});

describe("nameForAddress", () => {
  it("is the same however one agent's address is written", () => {
    const spellings = [
      "localhost:9",
      "http://localhost:9/",
      "http://LOCALHOST:9/.well-known/agent-card.json",
    ];
    expect(new Set(spellings.map(nameForAddress))).toEqual(new Set(["localhost-9-ebb690a5d4"]));
  });

  it("differs for addresses that read alike, and shows no secret", () => {
    const addresses = [
      "a.example/x",
      "a.example/y",
      "a-example/x",
      "http://a.example/x",
      "a.example/x?key=s3cret",
    ];
    const names = addresses.map(nameForAddress);
    expect(new Set(names).size).toBe(addresses.length);
    expect(names.join()).not.toContain("s3cret");
  });
});
