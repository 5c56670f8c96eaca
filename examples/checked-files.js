// An agent that takes files. What is not the file it claims to be never reaches it.
import { connect, serve } from "parley-a2a";

const server = await serve({
  card: { name: "Lines", description: "Counts the rows of a CSV file.", defaultInputModes: ["text/csv"] },
  port: 0,
  store: "memory",
  async agent({ message, open }) {
    const file = await open(message.parts[0]);
    const rows = new TextDecoder()
      .decode(await file.bytes())
      .trim()
      .split("\n");
    return `${rows.length} rows`;
  },
});

const lines = await connect(server.url);
console.log((await lines.send({ raw: Buffer.from("item,count\nbolt,4\n"), mediaType: "text/csv" })).text);

const picture = Buffer.from("89504e470d0a1a0a0000000d494844520000000100000001080200000090775300", "hex");
await lines
  .send({ raw: picture, mediaType: "text/csv" })
  .catch(({ rule, field }) => console.log(rule, field));

await server.close();
