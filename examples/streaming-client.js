import { connect, textOf } from "parley-a2a";

const agent = await connect(process.argv[2] ?? "http://127.0.0.1:8080");
for await (const event of agent.stream("hello there")) process.stdout.write(textOf(event));
