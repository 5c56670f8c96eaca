"""An agent with no model, served by Google's Agent Development Kit under the card that the kit makes."""

import asyncio

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import BaseAgent
from google.adk.events import Event
from google.genai.types import Content

from hosting import Host


class Echo(BaseAgent):
    async def _run_async_impl(self, context):
        content = Content(role="model", parts=context.user_content.parts)
        yield Event(invocation_id=context.invocation_id, author=self.name, content=content)


host = Host()
agent = Echo(name="echo", description="Echoes each message.")
asyncio.run(host.serve(to_a2a(agent, host="127.0.0.1", port=host.port)))
