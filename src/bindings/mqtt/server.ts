import type { BindingServer } from "../binding.ts";
import { VERSION } from "./parameters.ts";
import { Replica } from "./replica.ts";
import { MQTT, type MqttSettings } from "./settings.ts";
import { nameFor } from "./topics.ts";

/** The server half. Each agent has a connection of its own, since a connection has only one Will. */
export function createMqttServer(settings: MqttSettings): BindingServer {
  const { url, publicUrl = url, org, unit } = settings;
  const addressOf = (agentName: string): URL => new URL(`/${org}/${unit}/${nameFor(agentName)}`, publicUrl);
  return {
    name: MQTT,
    versions: [VERSION],
    address: (_, agentName) => addressOf(agentName).href,
    async attach(site) {
      const replica = new Replica(site, settings, addressOf(site.name));
      await replica.start();
      return () => replica.stop();
    },
  };
}
