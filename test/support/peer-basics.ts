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

/** grpc-js stops at 4 MiB unless told otherwise. */
export const GRPC_LIMITS = { "grpc.max_receive_message_length": 64 * 1024 * 1024 };
