#!/usr/bin/env node
import { EXIT } from "./failure.ts";
import { run } from "./program.ts";
import { remark } from "./terminal/output.ts";

// A reader that has seen enough, such as `head`, is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") process.exit();
  remark("Error", `The output could not be written (${error.code}).`, "red");
  remark("Hint", "Check the file that it goes to, and the space on its disk.", "cyan");
  process.exit(EXIT.failure);
});

// A server outlives the reader of its log.
process.stderr.on("error", () => {});

process.exitCode = await run(process.argv.slice(2));
// Work that ran out of time may still hold a connection open.
if (process.exitCode === EXIT.timeout) process.stdout.write("", () => process.exit());
