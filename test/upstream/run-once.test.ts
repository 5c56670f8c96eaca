// A gateway can fail a call after its upstream has taken the message. No client may take that for a refusal.
import { expect, it } from "vitest";
import { clientOf, failureOf } from "../client/helpers.ts";
import { type Exchange, startScriptedAgent, taskIn } from "../support/scripted-agent.ts";
import { gatewayTo } from "./helpers.ts";

it("does not run a message again when its caller's token lapses in the middle of the task", async () => {
  const unauthorized = ({ response }: Exchange) => response.writeHead(401).end();
  const peer = await startScriptedAgent(
    {
      SendStreamingMessage: ({ events, nth }) =>
        events({ task: { ...taskIn("WORKING"), id: `t${nth}` } }).cut(),
      SubscribeToTask: unauthorized,
      GetTask: unauthorized,
    },
    {
      securitySchemes: { token: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
      securityRequirements: [{ schemes: { token: {} } }],
    },
  );
  let tokens = 0;
  const agent = await clientOf(await gatewayTo(peer), { credentials: { bearer: () => `token${tokens++}` } });
  expect(await failureOf(agent.send("pay"))).toMatchObject({
    reason: "UNAUTHENTICATED",
    metadata: { outcome: "unknown" },
  });
  expect(peer.methods().filter((method) => method.startsWith("Send"))).toHaveLength(1);
});
