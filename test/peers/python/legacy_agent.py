"""An agent on a2a-sdk 0.3."""

import asyncio
import sys

import grpc
from a2a.grpc import a2a_pb2_grpc
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard
from a2a.utils import new_agent_text_message, new_task

from echo import Echo
from hosting import CARD, GRPC_OPTIONS, Host


async def main(bindings):
    host = Host()
    grpc_server = grpc.aio.server(options=GRPC_OPTIONS)
    addresses = host.addresses(grpc_server)
    card = AgentCard(
        **CARD,
        url=addresses[bindings[0]],
        preferred_transport=bindings[0],
        additional_interfaces=[{"url": addresses[each], "transport": each} for each in bindings],
    )
    handler = DefaultRequestHandler(Echo(new_task, new_agent_text_message), InMemoryTaskStore())

    app = A2AStarletteApplication(card, handler).build(rpc_url="/jsonrpc")
    app.mount("/rest", A2ARESTFastAPIApplication(card, handler).build())
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(card, handler), grpc_server)
    await grpc_server.start()
    await host.serve(app)


asyncio.run(main(sys.argv[1:]))
