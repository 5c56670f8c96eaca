// What each peer falls short of even when it talks to its own SDK. Scenarios expect exactly that.
import type { Binding } from "../../support/peer-basics.ts";

export interface Shortfalls {
  readonly fileMiB?: number;
  readonly losesFilename?: boolean;
  readonly losesAppendFlag?: boolean;
  readonly notCancelable?: RegExp;
}

type ByPeer = Record<string, Partial<Record<Binding, Shortfalls>>>;

/** These gRPC clients take 4 MiB and have no setting for it. A reply has the file twice, counting history. */
const SMALL_REPLIES = { fileMiB: 1.5 };

export const CLIENT_SHORTFALLS: ByPeer = {
  JavaScript: { GRPC: SMALL_REPLIES },
  "JavaScript 0.3": {
    "HTTP+JSON": { losesFilename: true, losesAppendFlag: true },
    GRPC: { losesFilename: true, losesAppendFlag: true, ...SMALL_REPLIES },
  },
  // On these bindings it passes on the transport's status, and reads no A2A error from the reply.
  "Python 0.3": {
    "HTTP+JSON": { notCancelable: /HTTP Error 400/ },
    GRPC: { notCancelable: /FAILED_PRECONDITION/ },
  },
};

export const AGENT_SHORTFALLS: ByPeer = {
  "JavaScript 0.3": { "HTTP+JSON": { losesFilename: true }, GRPC: { losesFilename: true } },
};
