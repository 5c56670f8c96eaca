"""A client on a2a-sdk 0.3."""

import asyncio

from a2a.client import ClientFactory
from a2a.types import Message, MessageSendParams, TaskIdParams, TaskQueryParams

from calling import answer_calls, client_config


def to_json(model):
    return model.model_dump(mode="json", exclude_none=True)


async def connect(call):
    return await ClientFactory.connect(call["url"], client_config(call, supported_transports=[call["binding"]]))


async def perform(client, operation, request):
    if operation == "getTask":
        return [to_json(await client.get_task(TaskQueryParams(**request)))]
    if operation == "cancelTask":
        return [to_json(await client.cancel_task(TaskIdParams(**request)))]
    params = MessageSendParams(**request)
    # Apart from a Message, each event is the task so far and the update, if any, that led to it.
    return [
        to_json(event if isinstance(event, Message) else event[1] or event[0])
        async for event in client.send_message(params.message, configuration=params.configuration)
    ]


asyncio.run(answer_calls(connect, perform))
