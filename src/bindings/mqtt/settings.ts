import { z } from "zod";
import { hostOf, isLoopback } from "../../egress/addresses.ts";
import { isName, isPlainTopic, REPLY_ROOT } from "./topics.ts";

/** The binding's name in Agent Cards. The profile that it builds on names none. */
export const MQTT = "urn:parley:binding:mqtt:v1";

const brokerUrl = z
  .string()
  .trim()
  .refine((text) => {
    const url = URL.parse(text);
    if (url === null || !/^mqtts?:$/.test(url.protocol) || hostOf(url) === "") return false;
    return url.pathname.length <= 1 && url.username + url.password + url.search + url.hash === "";
  }, "must be like mqtts://broker.example.com:8883, with no path and no password");

const name = z.string().refine(isName, "must be up to 64 letters, digits, _, . and -");
const pem = z.string().min(1);

const login = {
  url: brokerUrl.describe("The MQTT 5 broker."),
  username: z.string().min(1),
  password: z.string().optional(),
};

/** A caller's login. It names its broker, so that no card can send it to another. */
export const brokerLogin = z.strictObject(login);

export type BrokerLogin = z.output<typeof brokerLogin>;

const served = z
  .strictObject({
    ...login,
    username: login.username.optional(),
    publicUrl: brokerUrl.optional().describe("The broker as callers reach it, if that differs."),
    org: name.default("default").describe("The first level of each agent's name on the broker."),
    unit: name.default("default").describe("The second level. The third is the agent's own name."),
    tls: z
      .strictObject({
        ca: pem.describe("Authorities to trust in place of the system's, as PEM text."),
        cert: pem.describe("A client certificate, as PEM text."),
        key: pem.describe("Its key, as PEM text."),
      })
      .partial()
      .optional(),
    replyTopics: z
      .array(
        z
          .string()
          .refine((text) => isPlainTopic(text) && text.endsWith("/"), "must end in /, with no wildcards"),
      )
      .min(1)
      .default([REPLY_ROOT])
      .describe("A request is answered only if its Response Topic starts with one of these."),
  })
  .refine(({ username, password }) => password === undefined || username !== undefined, {
    path: ["username"],
    message: "must be given with a password",
  });

export type MqttSettings = z.output<typeof served>;

export const mqttSettings = served.describe("Also serve the experimental MQTT binding, through a broker.");

export function isRemote({ url, publicUrl = url }: MqttSettings): boolean {
  return [url, publicUrl].some((address) => !isLoopback(hostOf(new URL(address))));
}
