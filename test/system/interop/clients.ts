// Every client under one interface: a call in the JSON of protocol 1.0 goes in, and its results come out.
import { callWithSdk } from "../../peers/js/client.ts";
import { callWithLegacySdk } from "../../peers/js/legacy-client.ts";
import type { PeerCall } from "../../support/peer-basics.ts";
import { type Command, installed, python, startProgram } from "../../support/programs.ts";
import { fromLegacyResult, toLegacyRequest } from "./legacy-json.ts";

export interface PeerClient {
  call(call: PeerCall): Promise<unknown[]>;
  close?(): Promise<void>;
}

function program(command: Command): PeerClient {
  const { writeLine, readLine, close } = startProgram(command);
  return {
    close,
    async call(call) {
      writeLine(JSON.stringify(call));
      const { results, error } = JSON.parse(await readLine());
      if (error) throw new Error(error);
      return results;
    },
  };
}

function legacy(client: PeerClient): PeerClient {
  return {
    ...client,
    async call(call) {
      const results = await client.call({ ...call, request: toLegacyRequest(call.request) });
      return results.map((result) => fromLegacyResult(result, call.operation));
    },
  };
}

export const CLIENTS = {
  JavaScript: (): PeerClient => ({ call: callWithSdk }),
  Python: () => program([python("sdk"), "test/peers/python/client.py"]),
  Go: () => program([installed("go/peer"), "client"]),
};

export const LEGACY_CLIENTS = {
  "JavaScript 0.3": () => legacy({ call: callWithLegacySdk }),
  "Python 0.3": () => legacy(program([python("sdk-0.3"), "test/peers/python/legacy_client.py"])),
};
