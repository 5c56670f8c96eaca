// Makes one call on each standard binding, and closes nothing.
import { STANDARD_CLIENTS } from "../../../src/bindings/standard.ts";
import { Egress } from "../../../src/egress/egress.ts";
import { REQUEST_LIMITS as limits } from "../../../src/protocol/limits.ts";

const origin = process.argv[2];
const egress = new Egress({ allow: { origins: [origin] } });

for (const client of STANDARD_CLIENTS) {
  const url = new URL(client.name === "HTTP+JSON" ? "/rest" : "/", origin);
  const { invoke } = client.open({ url, version: "1.0", egress, limits });
  console.log((await invoke("getTask", { id: "t1" }, { parameters: {}, replyParameters: {} })).id);
}
