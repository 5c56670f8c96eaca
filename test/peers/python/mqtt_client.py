"""The MQTT profile's own client. Each input line is a request; each output line lists the replies to it."""

import asyncio
import json
import sys
import uuid

from a2a_over_mqtt import A2ARequest, MqttConfig, Requester, TopicSpace


async def call(port, agent, text, task_id=None, context_id=None, wait=True):
    requester = Requester(MqttConfig(host="127.0.0.1", port=port), TopicSpace())
    payload = A2ARequest(text=text, request_id="1", task_id=task_id, context_id=context_id).to_json()
    if not wait:
        await requester.send(agent, payload, uuid.uuid4().hex)
        return []
    return [reply async for reply in requester.stream(agent, payload, uuid.uuid4().hex)]


for line in sys.stdin:
    print(json.dumps(asyncio.run(call(**json.loads(line)))))
