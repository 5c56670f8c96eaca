"""The behaviour of a peer, on the executor interface that a2a-sdk 0.3 and 1.x have in common."""

import asyncio
import uuid

from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater


class Echo(AgentExecutor):
    def __init__(self, new_task, new_text_message):
        self.new_task = new_task
        self.new_text_message = new_text_message

    async def execute(self, context, event_queue):
        message = context.message
        command = context.get_user_input()
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)

        def say(text):
            return self.new_text_message(text, context_id=context.context_id, task_id=context.task_id)

        if command == "reply":
            await event_queue.enqueue_event(self.new_text_message("A reply", context_id=context.context_id))
            return
        if not context.current_task:
            await event_queue.enqueue_event(self.new_task(message))
        await updater.start_work()
        if command == "ask":
            await updater.requires_input(say("What next?"))
        elif command == "fail":
            await updater.failed(say("It failed"))
        elif command == "wait":
            await asyncio.Event().wait()
        else:
            chunks = int(dict(message.metadata or {}).get("chunks", 1))
            artifact_id = str(uuid.uuid4())
            for chunk in range(1, chunks + 1):
                await updater.add_artifact(message.parts, artifact_id, append=chunk > 1, last_chunk=chunk == chunks)
            await updater.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()
