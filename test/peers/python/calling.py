"""What the Python clients share: the loop that reads calls and writes their outcomes."""

import asyncio
import json
import sys

import grpc
import httpx
from a2a.client import ClientConfig

from hosting import GRPC_OPTIONS


def client_config(call, **choices):
    return ClientConfig(
        streaming=call["operation"] != "sendMessage",
        httpx_client=httpx.AsyncClient(timeout=60, trust_env=False),
        grpc_channel_factory=lambda address: grpc.aio.insecure_channel(address, GRPC_OPTIONS),
        **choices,
    )


async def answer_calls(connect, perform):
    while line := await asyncio.to_thread(sys.stdin.readline):
        call = json.loads(line)
        try:
            client = await connect(call)
            try:
                outcome = {"results": await perform(client, call["operation"], call["request"])}
            finally:
                await client.close()
        except Exception as error:
            outcome = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(outcome))
