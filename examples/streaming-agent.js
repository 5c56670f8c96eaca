import { serve } from "parley-a2a";

await serve({
  card: { name: "Shout", description: "Repeats your words, loudly." },
  port: Number(process.env.PORT ?? 8080),
  async *agent({ text }) {
    for (const word of text.split(" ")) yield `${word.toUpperCase()} `;
  },
});
