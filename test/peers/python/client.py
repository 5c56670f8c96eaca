"""A client on a2a-sdk 1.x."""

import asyncio

from a2a.client import create_client
from a2a.types import CancelTaskRequest, GetTaskRequest, SendMessageRequest
from google.protobuf.json_format import MessageToDict, ParseDict

from calling import answer_calls, client_config


async def connect(call):
    return await create_client(call["url"], client_config(call, supported_protocol_bindings=[call["binding"]]))


async def perform(client, operation, request):
    if operation == "getTask":
        return [MessageToDict(await client.get_task(ParseDict(request, GetTaskRequest())))]
    if operation == "cancelTask":
        return [MessageToDict(await client.cancel_task(ParseDict(request, CancelTaskRequest())))]
    return [MessageToDict(event) async for event in client.send_message(ParseDict(request, SendMessageRequest()))]


asyncio.run(answer_calls(connect, perform))
