// The contract suites of test/bindings, unchanged, with MQTT as their only wire. Each of their servers gets
// a broker, whose port stands in for the server's own: their proxies and dead ports then work as they are.
import { describe, vi } from "vitest";

vi.mock("../../bindings/support/wires.ts", async (original) => {
  const { mqttClient } = await import("../../../src/bindings/mqtt/client.ts");
  const address = ({ protocol, host }) =>
    `${protocol.replace("http", "mqtt")}//${host}/default/default/Contract`;
  const wire = { binding: mqttClient.name, version: "1.0", client: mqttClient, server: { address } };
  return { ...(await original()), WIRES: [wire] };
});

vi.mock("../../bindings/support/scripted.ts", async (original) => {
  const scripted = await original();
  const { serve } = await import("../../../src/index.ts");
  const { startMosquitto } = await import("../../support/mosquitto.ts");
  const { attach, startBroker } = await import("./support.ts");
  const asWeb = ({ url }) => url.replace("mqtt", "http");
  return {
    ...scripted,
    async startScripted(answer, overrides) {
      const broker = await startBroker();
      const { calls, endpoint } = scripted.scriptedBindings(answer, overrides);
      await attach(broker, endpoint, "Contract");
      return { url: asWeb(broker), port: broker.port, calls };
    },
    async serveOnEveryWire(options, ca) {
      const broker = await startMosquitto({ tls: options.tls });
      const server = await serve({ ...options, mqtt: { url: broker.url, tls: { ca } } });
      return { url: asWeb(broker), close: () => server.close().then(() => broker.close()) };
    },
  };
});

for (const suite of ["contract", "carriage", "streams"])
  describe(suite, async () => void (await import(`../../bindings/${suite}.test.ts`)));
