export const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"] as const;

export type Binding = (typeof BINDINGS)[number];

/** What every peer's card says, apart from its interfaces. */
export const PEER_CARD = {
  name: "Peer",
  description: "Echoes each message.",
  version: "1.0.0",
  capabilities: { streaming: true },
  defaultInputModes: ["*/*"],
  defaultOutputModes: ["*/*"],
  skills: [{ id: "echo", name: "Echo", description: "Echoes each message.", tags: ["echo"] }],
};

export interface RunningAgent {
  readonly url: string;
  close(): Promise<void>;
}

/** What a peer's client is asked to do. The request is the JSON of that client's protocol version. */
export interface PeerCall {
  readonly url: string;
  readonly binding: Binding;
  readonly operation: "sendMessage" | "sendStreamingMessage" | "getTask" | "cancelTask";
  readonly request: object;
}
