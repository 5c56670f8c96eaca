"""An agent on a2a-sdk 1.x."""

import asyncio
import sys

import grpc
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard, a2a_pb2_grpc
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette

from echo import Echo
from hosting import CARD, GRPC_OPTIONS, Host


async def main(bindings):
    host = Host()
    grpc_server = grpc.aio.server(options=GRPC_OPTIONS)
    addresses = host.addresses(grpc_server)
    interfaces = [{"url": addresses[each], "protocolBinding": each, "protocolVersion": "1.0"} for each in bindings]
    card = ParseDict({**CARD, "supportedInterfaces": interfaces}, AgentCard())
    handler = DefaultRequestHandler(Echo(new_task_from_user_message, new_text_message), InMemoryTaskStore(), card)

    routes = create_agent_card_routes(card)
    if "JSONRPC" in bindings:
        routes += create_jsonrpc_routes(handler, "/jsonrpc")
    if "HTTP+JSON" in bindings:
        routes += create_rest_routes(handler, path_prefix="/rest")
    if "GRPC" in bindings:
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
    await grpc_server.start()
    await host.serve(Starlette(routes=routes))


asyncio.run(main(sys.argv[1:]))
