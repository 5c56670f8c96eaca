import { expect, it, onTestFinished } from "vitest";
import { hashApiKey } from "../../src/server/access/api-keys.ts";
import { serve } from "../../src/server/serve.ts";
import { runParley } from "../support/cli.ts";

it("card get --extended shows what only signed-in callers see", async () => {
  const server = await serve({
    card: { name: "Desk", description: "For anyone." },
    extendedCard: { description: "For members." },
    auth: { apiKeys: [{ name: "ann", sha256: hashApiKey("a-key-that-is-long-enough") }] },
    agent: () => "hello",
    port: 0,
    store: "memory",
    logLevel: "error",
  });
  onTestFinished(() => server.close());
  const args = ["card", "get", server.url, "--extended"];
  const [member, stranger] = await Promise.all([
    runParley([...args, "-o", "json"], { env: { PARLEY_API_KEY: "a-key-that-is-long-enough" } }),
    runParley(args),
  ]);
  expect(JSON.parse(member.stdout)).toMatchObject({ name: "Desk", description: "For members." });
  expect(stranger).toMatchObject({ code: 4, stdout: "", stderr: expect.stringContaining("--api-key") });
});
