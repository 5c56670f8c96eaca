"""What the Python agents share: a loopback socket, a card and a way to run."""

import socket

import uvicorn

CARD = {
    "name": "Peer",
    "description": "Echoes each message.",
    "version": "1.0.0",
    "capabilities": {"streaming": True},
    "defaultInputModes": ["*/*"],
    "defaultOutputModes": ["*/*"],
    "skills": [{"id": "echo", "name": "Echo", "description": "Echoes each message.", "tags": ["echo"]}],
}

# grpcio stops at 4 MiB unless told otherwise.
GRPC_OPTIONS = [("grpc.max_receive_message_length", 64 * 1024 * 1024)]


class Host:
    """Listens at once, so that the card can name the port."""

    def __init__(self):
        # asyncio turns off Nagle's delay only on a socket that names its protocol.
        self.socket = socket.socket(proto=socket.IPPROTO_TCP)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.listen()
        self.port = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def addresses(self, grpc_server):
        grpc_port = grpc_server.add_insecure_port("127.0.0.1:0")
        return {"JSONRPC": f"{self.url}/jsonrpc", "HTTP+JSON": f"{self.url}/rest", "GRPC": f"127.0.0.1:{grpc_port}"}

    async def serve(self, app):
        print(self.url)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
        await uvicorn.Server(config).serve([self.socket])
