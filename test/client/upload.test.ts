import { expect, it, onTestFinished } from "vitest";
import { connect } from "../../src/client/connect.ts";
import { serve } from "../../src/server/serve.ts";

it.each(["jsonrpc", "rest", "grpc"])(
  "a large request on %s is counted as it goes, and arrives whole",
  async (binding) => {
    const text = "é".repeat(200_000);
    const server = await serve({
      card: { name: "Scale", description: "Compares what it gets." },
      agent: (context) => String(context.text === text),
      port: 0,
      store: "memory",
      logLevel: "error",
    });
    onTestFinished(() => server.close());
    const counts: [sent: number, total: number][] = [];
    await using agent = await connect(server.url, { binding, onUpload: (...count) => counts.push(count) });

    expect((await agent.send(text)).text).toBe("true");
    const total = counts[0]?.[1] ?? 0;
    expect(total).toBeGreaterThan(400_000);
    expect(counts).toEqual([1, 2, 3, 4, 5, 6, 7].map((slice) => [Math.min(slice * 65_536, total), total]));
  },
);
