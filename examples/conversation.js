// An agent that asks a question, and a client that answers it.
import { artifact, connect, inputRequired, serve } from "parley-a2a";

const server = await serve({
  card: { name: "Tables", description: "Books a table." },
  port: 0,
  store: "memory",
  agent({ task, text }) {
    if (!task) return inputRequired("For how many?");
    return artifact({ data: { guests: Number(text), table: 12 } }, { name: "booking" });
  },
});

const tables = await connect(server.url);
const question = await tables.send("A table for tonight, please.");
console.log(question.text);
const booking = await tables.send("4", { replyTo: question });
console.log(booking.parts[0].data);

await server.close();
