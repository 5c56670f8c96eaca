import type { Lane } from "./lane.ts";
import type { Result } from "./report.ts";

/** Shorter ones would match ordinary words. */
const SHORTEST_SECRET = 6;
/** A quoted secret may have been cut short, so it is known by its start. */
const TELLING_LENGTH = 12;

/** Takes the credentials that an agent has quoted back out of a result. */
export function concealing(lanes: readonly Lane[]): (result: Result) => Result {
  const starts = lanes
    .flatMap((lane) => [...lane.secrets])
    .flatMap((secret) => [
      secret.replace(/^(?:bearer|basic) /i, ""),
      ...secret.split(/^[^=]+=|; [^=]+=/).slice(1),
    ])
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .map((secret) => secret.slice(0, TELLING_LENGTH).replace(/\W/g, "\\$&"));
  if (starts.length === 0) return (result) => result;
  const quotation = new RegExp(`(?:${starts.join("|")})[^\\s"]*`, "g");
  const conceal = (key: string, value: unknown): unknown =>
    typeof value === "string" && key !== "status" ? value.replace(quotation, "[hidden]") : value;
  return (result) => JSON.parse(JSON.stringify(result), conceal);
}
